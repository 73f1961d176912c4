import logging
import ssl
import subprocess

import pytest

from nextclick.errors import InputError
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.client.security import Security
from nextclick.streams.kafka.local_broker import free_ports
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from tests.kafka_fixtures import require_program, start_broker
from tests.support import nextclick

PASSWORD = "open-sesame"
LOGIN_MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule required"


def security_of(folder, *lines):
    (folder / "client.properties").write_text("\n".join(lines))
    return Security.read(folder / "client.properties")


def certify(folder):
    """A root and an intermediate CA with no key usage, as the usual recipes make them, and a broker's certificate."""
    require_program("openssl")
    (folder / "empty.cnf").touch()
    authority = "-addext basicConstraints=critical,CA:true"
    for name, options in [
        ("root", authority),
        ("intermediate", f"{authority} -CA root.pem -CAkey root.key"),
        ("broker", "-addext subjectAltName=IP:127.0.0.1 -CA intermediate.pem -CAkey intermediate.key"),
    ]:
        request = f"req -config empty.cnf -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.pem {options}"
        subprocess.run(["openssl", *request.split(), "-subj", f"/CN={name}"], cwd=folder, check=True)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """The address of a listener with SASL over TLS, and the certificate of its root CA."""
    folder, (port,) = tmp_path_factory.mktemp("tls"), free_ports(1)
    certify(folder)
    parts = ("broker.key", "broker.pem", "intermediate.pem")
    (folder / "store").write_text("".join((folder / part).read_text() for part in parts))
    settings = {
        "listeners": f"GUARDED://127.0.0.1:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,GUARDED:SASL_SSL",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.guarded.plain.sasl.jaas.config": f'{LOGIN_MODULE} user_shop="{PASSWORD}";',
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "store"),
    }
    with start_broker(**settings):
        yield f"127.0.0.1:{port}", folder / "root.pem"


def test_a_replay_logs_in_over_tls_and_leaves_the_password_nowhere(guarded, shop_csv, tmp_path, monkeypatch, caplog):
    address, certificate = guarded
    monkeypatch.setenv("NEXTCLICK_KAFKA_SASL_PASSWORD", PASSWORD)
    lines = ["security.protocol=SASL_SSL", "sasl.username=shop  ", f"ssl.ca.location={certificate}\t"]
    security = security_of(tmp_path, f"bootstrap.servers=SASL_SSL://{address}", *lines)
    arguments = ["--kafka-config=client.properties", "--run=guarded", "--replication-factor=1"]
    done = nextclick("replay", shop_csv, "-m", "pop", *arguments, "--out=run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    caplog.set_level(logging.DEBUG)
    topics = RunTopics(KafkaConnection(address, security), "guarded")
    records = [value for topic in (topics.clicks, topics.results) for _, value in topic.read(0, topic.end())]
    files = [file.read_bytes() for file in (tmp_path / "run").iterdir()]
    assert PASSWORD.encode() not in b"".join([*records, *files, f"{done} {topics.connection} {caplog.text}".encode()])


@pytest.mark.parametrize(
    ("host", "trusts", "password", "cause"),
    [
        ("127.0.0.1", True, "wrong", "Authentication failed|check security.protocol and the login"),
        ("127.0.0.1", False, PASSWORD, "CERTIFICATE_VERIFY_FAILED"),
        ("localhost", True, PASSWORD, "Hostname mismatch"),
    ],
)
def test_a_failed_login_is_explained(guarded, impatient, tmp_path, host, trusts, password, cause):
    address, certificate = guarded
    lines = ["security.protocol=SASL_SSL", "sasl.username=shop", f"sasl.password={password}"]
    security = security_of(tmp_path, *lines, f"ssl.truststore.location={certificate}" * trusts)
    with pytest.raises(InputError, match=cause):
        KafkaConnection(address.replace("127.0.0.1", host), security).require_answer()


@pytest.mark.parametrize("trusted", ["root.pem", "intermediate.pem"])
def test_a_private_ca_that_librdkafka_or_java_accepts_is_accepted(guarded, tmp_path, monkeypatch, trusted):
    create_context = ssl.create_default_context

    def as_from_python_3_13(**options):
        context = create_context(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    address, root = guarded
    lines = ["security.protocol=SASL_SSL", "sasl.username=shop", f"sasl.password={PASSWORD}"]
    security = security_of(tmp_path, *lines, f"ssl.ca.location={root.with_name(trusted)}")
    assert KafkaConnection(address, security).partitions_of("absent") == 0


def test_a_protocol_that_is_not_the_listeners_is_explained(guarded, kafka_broker, impatient):
    with pytest.raises(InputError, match="hangs up, so check"):
        KafkaConnection(guarded[0]).require_answer()
    with pytest.raises(InputError, match="hangs up, so check"):
        KafkaConnection(kafka_broker, Security("SSL", tls=ssl.create_default_context())).require_answer()


def test_a_java_clients_file_is_read(tmp_path):
    security = security_of(
        tmp_path,
        "# sasl.password=old \\",
        "security.protocol : SASL_PLAINTEXT",
        "session.timeout.ms=45000",
        "sasl.mechanism=SCRAM-SHA-512",
        f"sasl.jaas.config={LOGIN_MODULE} \\",
        "    username='a b' \\",
        r'    password="x=\\"y;\u00e9";',
    )
    assert security == Security("SASL_PLAINTEXT", "SCRAM-SHA-512", "a b", 'x="y;é')


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([f"sasl.password={PASSWORD}"], "security.protocol is PLAINTEXT"),
        (["security.protocol=SASL_PLAINTEXT", f"sasl.pasword={PASSWORD}"], "sasl.pasword is not supported"),
        (["security.protocol=SASL_PLAINTEXT", f"sasl.password={PASSWORD}"], "needs sasl.username"),
        (["security.protocol=SASL_PLAINTEXT", "sasl.mechanism=GSSAPI"], "sasl.mechanism is one of"),
        ([f"security.protocol={PASSWORD}"], "security.protocol is one of"),
        (["security.protocol=SSL", f"ssl.truststore.location={__file__}"], "as PEM"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_their_values(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        security_of(tmp_path, *lines)
    assert PASSWORD not in str(refusal.value)
