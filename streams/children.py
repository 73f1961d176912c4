"""Subprocesses that cannot outlive this one."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

_LOG_TAIL_BYTES = 1 << 16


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
        # The pipe closes however this process ends, even by kill -9.
        undertaker = ["/bin/sh", "-c", f"read _; kill -9 {self.pid}"]
        self._undertaker = subprocess.Popen(undertaker, stdin=subprocess.PIPE, start_new_session=True)

    def wait(self, timeout: float | None = None) -> int | None:
        """Its exit code, negative for a signal, or None if it is still running."""
        try:
            code = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        self._undertaker.kill()
        self._undertaker.communicate()
        return code

    def kill(self) -> None:
        self._process.kill()
        self.wait()

    def last_lines(self) -> list[str]:
        """The end of what it printed."""
        with self._log.open("rb") as output:
            output.seek(max(0, self._log.stat().st_size - _LOG_TAIL_BYTES))
            return output.read().decode(errors="replace").strip().splitlines() or ["it printed nothing"]
