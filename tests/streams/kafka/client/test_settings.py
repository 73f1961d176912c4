import pytest

from nextclick.errors import InputError
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.client.settings import read_settings
from nextclick.streams.kafka.deployment import Deployment
from tests.support import nextclick


@pytest.fixture
def file_of(tmp_path):
    def write(*lines):
        path = tmp_path / "client.properties"
        path.write_text("\r\n".join(lines))
        return path

    return write


@pytest.mark.parametrize("password", [r"a\b", r"a\\b", r"a\u0041", "ends\\", "#a=b: c!"])
def test_a_librdkafka_password_is_taken_as_written_less_the_spaces_around_it(file_of, password):
    path = file_of(f"sasl.password= {password} \t", f"ssl.key.password={password}", r"ssl.key.location=C:\tls\key")
    assert read_settings(path) == {
        "sasl.password": password,
        "ssl.key.password": password,
        "ssl.key.location": r"C:\tls\key",
    }


def test_a_java_value_loses_its_escapes_and_trailing_spaces(file_of):
    path = file_of(
        r"ssl.key.password=a\\b\tc\=d  ", "interceptor.classes=a,\\", "  ssl.Logger", "ssl.keystore.type PEM "
    )
    assert read_settings(path) == {"ssl.key.password": "a\\b\tc=d", "ssl.keystore.type": "PEM"}


@pytest.mark.parametrize(
    "line", ["bootstrap.servers=a:1,b:2", r"bootstrap.servers=a\:1, b\:2 ", "metadata.broker.list=a:1,b:2"]
)
def test_the_files_servers_are_used_unless_the_command_names_others(file_of, line):
    path = file_of(line)
    assert KafkaConnection.of(None, path).servers == "a:1,b:2"
    assert KafkaConnection.of("c:3", path).servers == "c:3"
    assert Deployment.of("c:3", None, path, None).servers == "c:3"


def test_servers_in_the_environment_do_not_move_an_embedded_replay_to_kafka(monkeypatch):
    monkeypatch.setenv("NEXTCLICK_KAFKA_BOOTSTRAP_SERVERS", "a:1")
    assert KafkaConnection.of(None, None).servers == "a:1"
    assert Deployment.of(None, None, None, None) is None


def test_a_role_without_servers_says_where_to_give_them():
    done = nextclick("monitor", "--run=monday")
    assert (done.returncode, "give --kafka HOST:PORT, or a --kafka-config" in done.stderr) == (2, True)


@pytest.mark.parametrize("servers", ["a:1, [::1]:2", " a:1 [::1]:2,", "SASL_SSL://a:1,SASL_SSL://[::1]:2"])
def test_a_list_of_servers_is_read_as_kafkas_clients_read_it(servers):
    assert KafkaConnection(servers).servers == "a:1,[::1]:2"


@pytest.mark.parametrize("servers", ["kafka://shop:secret@127.0.0.1:9092", "127.0.0.1", "a:99999", "a..b:1", "", ","])
def test_an_address_is_host_and_port(servers):
    with pytest.raises(InputError, match="is HOST:PORT") as refusal:
        KafkaConnection(servers)
    assert "secret" not in str(refusal.value)
