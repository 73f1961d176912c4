"""Subprocesses and scratch folders that cannot outlive this process."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_LOG_TAIL_BYTES = 1 << 16


class _Undertaker:
    """Runs a shell script if this process ends before `close`: a pipe tells it, even after kill -9."""

    def __init__(self, script: str, argument: str) -> None:
        command = ["/bin/sh", "-c", f"read _; {script}", "undertaker", argument]
        quiet = subprocess.DEVNULL
        self._shell = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        )

    def close(self) -> None:
        self._shell.kill()
        self._shell.communicate()


class Child:
    """It runs in a session of its own, so that Ctrl-C reaches only its parent, which ends things in order."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        self._log = log
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
        self.pid = self._process.pid
        self._undertaker = _Undertaker('kill -9 "$1"', str(self.pid))

    def wait(self, timeout: float | None = None) -> int | None:
        """Its exit code, negative for a signal, or None if it is still running."""
        try:
            code = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        self._undertaker.close()
        return code

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()
        self.wait()

    def last_lines(self) -> list[str]:
        """The end of what it printed."""
        with self._log.open("rb") as output:
            output.seek(max(0, self._log.stat().st_size - _LOG_TAIL_BYTES))
            return output.read().decode(errors="replace").strip().splitlines() or ["it printed nothing"]

    def last_error(self) -> str:
        return self.last_lines()[-1].removeprefix("error: ")


def start_nextclick(arguments: Sequence[str], log: Path, environment: Mapping[str, str] = os.environ) -> Child:
    return start_module("nextclick", arguments, log, environment)


def start_module(
    module: str, arguments: Sequence[str], log: Path, environment: Mapping[str, str] = os.environ
) -> Child:
    """It finds a plug-in wherever this process would."""
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    command = [sys.executable, "-P", "-m", module, *arguments]
    return Child(command, log, env={**environment, "PYTHONPATH": search_path})


@contextmanager
def scratch_folder(purpose: str, parent: Path | None = None) -> Iterator[Path]:
    """For children to work in. After a kill it is removed a second later, when they have stopped writing."""
    folder = TemporaryDirectory(prefix=f"nextclick-{purpose}-", dir=parent)
    with closing(_Undertaker('sleep 1; rm -rf -- "$1"', folder.name)), folder:
        yield Path(folder.name)
