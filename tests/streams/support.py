"""Helpers for the tests of more than one transport."""

import subprocess
import time
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import NamedModel
from tests.kafka_fixtures import require_program

ONE_THREAD = Resources(threads=1)


def saved_bundle(path, split, model):
    fit_bundle(split.history, NamedModel.of(model), ONE_THREAD).save(path)
    return path


def self_signed(folder):
    """The files of a certificate for 127.0.0.1, and of its key."""
    require_program("openssl")
    request = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(["openssl", *request.split()], cwd=folder, check=True, capture_output=True)
    return folder / "cert", folder / "key"


def eventually(question, seconds=120):
    """Its first answer that is true."""
    deadline = time.monotonic() + seconds
    while not (answer := question()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return answer


def text_at(url, **headers):
    """Empty while nothing answers there, or if the request is refused."""
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=10) as response:
            return response.read().decode()
    except OSError:
        return ""


def metrics_at(port):
    """The last sample of each name."""
    families = text_string_to_metric_families(text_at(f"http://127.0.0.1:{port}/metrics"))
    return {sample.name: sample.value for family in families for sample in family.samples}
