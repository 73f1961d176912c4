import pytest

from nextclick.errors import InputError
from nextclick.streams.kafka.local_broker import local_broker
from tests.kafka_fixtures import require_program


@pytest.fixture
def failure_to_fetch(tmp_path, monkeypatch):
    """With an empty cache and an offline Maven."""
    require_program("mvn")
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2" / "settings.xml").write_text("<settings><offline>true</offline></settings>")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", f"-Duser.home={tmp_path} -Dhttp.proxyPassword=secret")

    def fetch():
        with pytest.raises(InputError, match="Maven could not fetch") as failure, local_broker():
            pass
        assert "secret" not in str(failure.value)
        return str(failure.value)

    return fetch


def test_mavens_own_error_is_the_cause(failure_to_fetch):
    assert "offline mode" in failure_to_fetch()


def test_so_is_a_java_that_cannot_start(failure_to_fetch, monkeypatch):
    monkeypatch.setenv("MAVEN_OPTS", "-XX:+NoSuchOption")
    assert "NoSuchOption" in failure_to_fetch()
