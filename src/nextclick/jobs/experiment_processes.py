"""Makes an experiment's runs in several processes. Each of them runs this module, and they meet only in the folder."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from nextclick.errors import EXIT_BAD_INPUT, InputError, ModelError
from nextclick.simulator.experiments.grid.folder import read_plan
from nextclick.simulator.experiments.grid.planning import FoldSplitter
from nextclick.simulator.experiments.grid.runs import GridRun, make_runs, runs_of
from nextclick.simulator.models.fitting import Resources
from nextclick.streams.children import Child, scratch_folder, start_module

_EXIT_MODEL_ERROR = 4
_SECONDS_BETWEEN_LOOKS = 0.2


def make_runs_side_by_side(
    folder: Path,
    runs: Sequence[GridRun],
    jobs: int,
    resources: Resources,
    report: Callable[[], None],
    announce: Callable[[str], None],
) -> None:
    """The runs of a process that dies, as for lack of memory, are left for the caller to make alone."""
    with scratch_folder("experiment") as scratch, ExitStack() as stack:
        running = []
        for number in range(jobs):
            # Neighbouring runs share a fold, which is then cut once.
            share = runs[number * len(runs) // jobs : (number + 1) * len(runs) // jobs]
            arguments = [str(folder.absolute()), str(resources.threads), resources.device]
            child = start_module(
                __name__, [*arguments, *(run.record_path.name for run in share)], scratch / str(number)
            )
            stack.callback(child.kill)
            running.append(child)
        while running:
            report()
            running[0].wait(_SECONDS_BETWEEN_LOOKS)
            running = [child for child in running if _is_running(child, announce)]


def _is_running(child: Child, announce: Callable[[str], None]) -> bool:
    code = child.wait(0)
    if code == _EXIT_MODEL_ERROR:
        raise ModelError(child.last_error())
    if code == EXIT_BAD_INPUT:
        raise InputError(child.last_error())
    if code:
        cause = f"was killed by signal {-code}" if code < 0 else f"failed ({child.last_error()})"
        announce(f"A process {cause}. Its runs will be made once the others have ended.")
    return code is None


def _make_share(folder: str, threads: str, device: str, *names: str) -> None:
    plan = read_plan(Path(folder))
    runs = [run for run in runs_of(plan, Path(folder)) if run.record_path.name in names]
    make_runs(plan, runs, FoldSplitter(plan.log, plan.options), Resources(int(threads), device))


if __name__ == "__main__":
    try:
        _make_share(*sys.argv[1:])
    except InputError as error:
        sys.stdout.flush()  # whatever a plug-in has printed must come before the last line
        print("error:", *str(error).split(), file=sys.stderr)
        sys.exit(_EXIT_MODEL_ERROR if isinstance(error, ModelError) else EXIT_BAD_INPUT)
