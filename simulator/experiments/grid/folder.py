"""An experiment's folder. It is filled run by run, so that a stopped experiment can go on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nextclick.errors import InputError
from nextclick.simulator.experiments.grid.runs import RUNS_FOLDER, runs_of
from nextclick.simulator.runs.experiment import FORMAT_VERSION, ExperimentPlan
from nextclick.simulator.stored import claimed, read_versioned, require_vacant, whole_file, write_json

PLAN_FILE = "plan.json"
STUDY_FILE = "study.toml"
RESULT_FILE = "experiment.json"


def read_plan(folder: Path) -> ExperimentPlan:
    return read_versioned(folder / PLAN_FILE, ExperimentPlan, FORMAT_VERSION, "folder of an experiment")


def require_usable(folder: Path) -> None:
    """It is new, empty, or an experiment's."""
    if not (folder / PLAN_FILE).exists():
        require_vacant(folder)


@contextmanager
def opened(folder: Path, plan: ExperimentPlan, study_text: str) -> Iterator[None]:
    """Holds the folder for this plan. Results that it has already are never replaced by those of another."""
    require_usable(folder)
    with claimed(folder):
        if (folder / PLAN_FILE).exists():
            _require_same_work(folder, read_plan(folder), plan)
        if not (folder / RESULT_FILE).exists():
            write_json(folder / PLAN_FILE, plan)
            with whole_file(folder / STUDY_FILE) as path:
                path.write_text(study_text, encoding="utf-8")
        yield


def _require_same_work(folder: Path, earlier: ExperimentPlan, plan: ExperimentPlan) -> None:
    """An unfinished plan may change in what it has not run yet, as when a plug-in that failed is mended."""
    made = set((folder / RUNS_FOLDER).glob("fold*.json"))
    planned = {run.record_path for run in runs_of(plan, folder)}
    if (folder / RESULT_FILE).exists():
        same_runs = planned == {run.record_path for run in runs_of(earlier, folder)}
        fits = same_runs and (earlier.baseline, earlier.metrics) == (plan.baseline, plan.metrics)
    else:
        fits = made <= planned
    if not fits:
        raise InputError(f"{folder} holds an experiment with {_change(earlier, plan)}: give --out a new folder")


def _change(earlier: ExperimentPlan, plan: ExperimentPlan) -> str:
    for name, model in plan.models.items():
        if name in earlier.models and earlier.models[name].source_digests != model.source_digests:
            return f"other source code for {name}"
    causes = {
        "versions": "other versions of nextclick or its libraries",
        "models": "other models or seeds",
        "cutoffs": "other cutoffs",
        "baseline": "another baseline",
        "metrics": "other metrics",
        "options": "other options",
    }
    changed = (cause for field, cause in causes.items() if getattr(earlier, field) != getattr(plan, field))
    return next(changed, "other data or folds")
