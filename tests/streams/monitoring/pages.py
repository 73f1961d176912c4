"""Runs to watch, and what their live page says."""

import re
import subprocess
from contextlib import contextmanager

import numpy as np

from tests.support import NEXTCLICK


def feed(run, steps):
    for step in steps:
        run.observe(step, np.full(len(step.asked), 0.003))


@contextmanager
def started(*arguments, **options):
    """A command, and the address that it prints."""
    command = [*NEXTCLICK, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(command, **options) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Dashboard at"))
            yield process, re.search(r"http://[\d.:]+", line)[0]
        finally:
            process.terminate()


def wait_for_status(page, status):
    page.wait_for_selector(f"#status[data-status={status}]")


def wait_for_text(page, selector, text):
    page.locator(selector).get_by_text(text).first.wait_for()


def tiles(page):
    """Each one's figure, by title."""
    return {title: figure for title, figure, _ in map(str.splitlines, page.locator("#tiles .card").all_inner_texts())}


def port_of(url):
    return int(url.rpartition(":")[2])
