"""Runs our measurements on another checkout of nextclick, so that two commits can take turns in one run."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

THIS_CHECKOUT = Path(__file__).parents[1]


def environment_of(checkout: Path) -> dict[str, str]:
    """A Python process with this environment imports that checkout's `nextclick`, and our `benchmarks`."""
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(checkout.resolve() / "src"), str(THIS_CHECKOUT)])}


@contextmanager
def calls_in(checkout: Path, module: str) -> Iterator[Callable[..., Any]]:
    """Gives `call(function_name, *arguments)`, which runs in one lasting process. Arguments and results are JSON."""
    command = [sys.executable, "-P", "-m", "benchmarks.checkouts", module]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment_of(checkout), stdin=pipe, stdout=pipe, text=True) as process:

        def call(function: str, *arguments: Any) -> Any:
            print(json.dumps([function, arguments], default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline() or sys.exit(f"{function} failed in {checkout}"))

        yield call


def _answer_calls(module: str) -> None:
    for line in sys.stdin:
        function, arguments = json.loads(line)
        print(json.dumps(getattr(import_module(module), function)(*arguments)), flush=True)


if __name__ == "__main__":
    _answer_calls(sys.argv[1])
