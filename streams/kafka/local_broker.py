"""A private Apache Kafka on loopback, from the artefacts that its makers publish for Maven."""

import os
import re
import shutil
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic

from platformdirs import user_cache_path

from nextclick.errors import InputError
from nextclick.streams.children import Child, scratch_folder
from nextclick.streams.listening import LOOPBACK, listen

KAFKA_VERSION = "4.4.0"

_FILES = Path(__file__).parent / "broker_files"
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_LIGHT_JVM = ("-Xms64m", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_JVM_OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
_JVM_REMARK = re.compile(r"(NOTE: )?Picked up |WARNING: |.* VM warning: ")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_CLUSTER_ID = "bmV4dGNsaWNrLWxvY2FsLg"
_START_SECONDS = 120
_NEEDS_JAVA = "--kafka local needs Java 17 or later"


class LocalBroker:
    """Made by `local_broker`. It keeps its address and its data through `kill` and `start`."""

    def __init__(self, folder: Path, jars: Path, settings: Mapping[str, str]) -> None:
        self._folder = folder
        self._java = ["java", *_LIGHT_JVM, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", f"{jars}/*"]
        self._child: Child | None = None
        self.port, controller_port = free_ports(2)
        self.address = f"{LOOPBACK}:{self.port}"
        listeners = f"PLAINTEXT://{self.address},CONTROLLER://{LOOPBACK}:{controller_port}"
        settings = {
            **settings,
            "listeners": ",".join(filter(None, [listeners, settings.get("listeners")])),
            "controller.quorum.voters": f"1@{LOOPBACK}:{controller_port}",
        }
        lines = [(_FILES / "server.properties").read_text(), *(f"{key}={value}" for key, value in settings.items())]
        (folder / "server.properties").write_text("\n".join(lines))

    def format(self) -> None:
        tool = self._run("kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", "server.properties")
        if tool.wait():
            raise _failure(tool)

    def start(self) -> None:
        """Returns when it takes connections."""
        broker = self._run("kafka.Kafka", "server.properties")
        deadline = monotonic() + _START_SECONDS
        while broker.wait(0.1) is None and monotonic() < deadline:
            with suppress(OSError), socket.create_connection((LOOPBACK, self.port), timeout=1):
                return
        raise _failure(broker)

    def kill(self) -> None:
        if self._child:
            self._child.kill()

    def require_running(self) -> None:
        if self._child and self._child.wait(0) is not None:
            raise _failure(self._child)

    def _run(self, *arguments: str) -> Child:
        # Options meant for the user's own programs can clash with ours: Java refuses two garbage collectors.
        environment = {name: value for name, value in os.environ.items() if name not in _JVM_OPTION_VARIABLES}
        self._child = Child([*self._java, *arguments], self._folder / "broker.log", self._folder, environment)
        return self._child


@contextmanager
def local_broker(
    announce: Callable[[str], None] = lambda message: None, settings: Mapping[str, str] | None = None
) -> Iterator[LocalBroker]:
    """A running broker, whose data is deleted afterwards. `listeners` among the settings adds to its own."""
    if not shutil.which("java"):
        raise InputError(f"{_NEEDS_JAVA}, and there is no java on the PATH")
    jars = _kafka_jars(announce)
    with scratch_folder("kafka") as folder:
        broker = LocalBroker(folder, jars, settings or {})
        try:
            broker.format()
            broker.start()
            yield broker
        finally:
            broker.kill()


def free_ports(count: int) -> list[int]:
    listeners = [listen(LOOPBACK, 0) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def _kafka_jars(announce: Callable[[str], None]) -> Path:
    jars = user_cache_path("nextclick", ensure_exists=True) / f"kafka-{KAFKA_VERSION}"
    if jars.is_dir():
        return jars
    if not shutil.which("mvn"):
        raise InputError("--kafka local needs Maven to fetch Apache Kafka once, and there is no mvn on the PATH")
    announce(f"Fetching Apache Kafka {KAFKA_VERSION} with Maven into {jars}; later runs skip this.")
    with scratch_folder("maven", jars.parent) as scratch:
        shutil.copy(_FILES / "pom.xml", scratch)
        options = (f"-Dkafka.version={KAFKA_VERSION}", "-DincludeScope=runtime", "-DoutputDirectory=jars")
        maven = Child(["mvn", "--batch-mode", "--quiet", _COPY_JARS, *options], scratch / "maven.log", cwd=scratch)
        try:
            if maven.wait():
                raise InputError(f"Maven could not fetch Apache Kafka {KAFKA_VERSION}: {_mavens_error(maven)}")
        finally:
            maven.kill()
        try:
            (scratch / "jars").rename(jars)
        except OSError:
            if not jars.is_dir():  # otherwise another run has just fetched them
                raise
    return jars


def _mavens_error(maven: Child) -> str:
    """Its first error, or else what kept it from starting. Java's remarks come first, and can hold a password."""
    lines = [_COLOUR.sub("", line).strip() for line in maven.last_lines()]
    lines = [line for line in lines if line and not _JVM_REMARK.match(line)]
    for line in lines:
        if line.startswith("[ERROR]"):
            return line.removeprefix("[ERROR]").strip()
    return " ".join(lines[:3]) or "it printed nothing"


def _failure(java: Child) -> InputError:
    lines = java.last_lines()
    if any("UnsupportedClassVersionError" in line for line in lines):
        return InputError(f"{_NEEDS_JAVA}, and the java on the PATH is older")
    cause = next(line for line in reversed(lines) if not line.startswith("\t"))
    return InputError(f"the local Kafka broker failed (exit {java.wait(0)}): {cause}")
