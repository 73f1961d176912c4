"""The `experiment` job."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from nextclick.errors import InputError
from nextclick.jobs.caller import SILENT, Caller
from nextclick.jobs.documents import Document
from nextclick.jobs.experiment_processes import make_runs_side_by_side
from nextclick.options.declaration import fallback_of, with_defaults
from nextclick.options.experiments import ExperimentOptions
from nextclick.simulator.experiments.grid.folder import RESULT_FILE, opened, require_usable
from nextclick.simulator.experiments.grid.planning import FoldSplitter, plan_experiment
from nextclick.simulator.experiments.grid.results import summarise
from nextclick.simulator.experiments.grid.runs import GridRun, make_runs, runs_of
from nextclick.simulator.experiments.grid.study_file import as_toml, parse_study
from nextclick.simulator.models.fitting import Resources, available_cores
from nextclick.simulator.reports.experiment_page import experiment_page, paper_page
from nextclick.simulator.reports.export import export
from nextclick.simulator.runs.experiment import Experiment, ExperimentPlan
from nextclick.simulator.stored import write_json

Study = str | Path | Mapping[str, Any]
"""A TOML file, or what one would hold."""

MAX_JOBS = 256
_TITLE = "Experiment"


def run_experiment(
    study: Study, folder: Path, options: ExperimentOptions, caller: Caller = SILENT
) -> Document[Experiment]:
    """Makes the runs that the folder does not have yet, and writes the results beside them."""
    options = with_defaults(ExperimentOptions, options)
    if options["jobs"] is not None and not 1 <= options["jobs"] <= MAX_JOBS:
        raise InputError(f"--jobs is from 1 to {MAX_JOBS}, not {options['jobs']}")
    text, path = _text_of(study)
    study_file = parse_study(text, str(path))
    threads = study_file.options.get("threads") if options["threads"] is None else options["threads"]
    device = options["device"] or study_file.options.get("device") or fallback_of(ExperimentOptions, "device")
    resources = caller.resources({"threads": threads, "device": device})
    require_usable(folder)

    caller.progress("Reading the log", 0)
    plan, splitter = plan_experiment(study_file, path.parent)
    caller.progress("Reading the log", 1)
    for note in plan.notes:
        caller.announce(note)

    with opened(folder, plan, text):
        runs = runs_of(plan, folder)
        try:
            _make_missing_runs(plan, runs, folder, splitter, options["jobs"], threads, resources, caller)
        except KeyboardInterrupt:
            caller.announce(
                f"Stopped after {_count_made(runs)} of {len(runs)} runs. Run it again to go on in {folder}."
            )
            raise
        return _write_results(summarise(plan, runs), folder)


def _text_of(study: Study) -> tuple[str, Path]:
    if isinstance(study, Mapping):
        return as_toml(study), Path("the study")
    try:
        return Path(study).read_text(encoding="utf-8-sig"), Path(study)
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read the study file {study}: {getattr(error, 'strerror', error)}") from None


def _make_missing_runs(
    plan: ExperimentPlan,
    runs: list[GridRun],
    folder: Path,
    splitter: FoldSplitter,
    jobs: int | None,
    threads: int | None,
    resources: Resources,
    caller: Caller,
) -> None:
    def report(detail: str = "", fraction: float = 0) -> None:
        made = _count_made(runs)
        stage = ", ".join(filter(None, [f"{made} of {len(runs)} runs made", detail]))
        caller.progress(f"{_TITLE}: {stage}", made / len(runs))

    missing = [run for run in runs if run.saved_record() is None]
    if len(missing) < len(runs):
        caller.announce(f"{len(runs) - len(missing)} of {len(runs)} runs are in {folder} already.")
    cores = available_cores()
    jobs = min(jobs or min(cores // (threads or 1), len(plan.folds)), len(missing))
    # No other process can import a class from the caller's script or notebook.
    if jobs > 1 and not any(run.spec.name.startswith("__main__:") for run in missing):
        shared = replace(resources, threads=threads or max(1, cores // jobs))
        make_runs_side_by_side(folder, missing, jobs, shared, report, caller.announce)
        missing = [run for run in missing if run.saved_record() is None]
    make_runs(plan, missing, splitter, replace(resources, progress=report))
    caller.progress(_TITLE, 1)


def _count_made(runs: list[GridRun]) -> int:
    return sum(run.record_path.exists() for run in runs)


def _write_results(experiment: Experiment, folder: Path) -> Document[Experiment]:
    """A finished experiment's files are left as they are: someone may have edited its LaTeX."""
    page = experiment_page(experiment)
    table = experiment.table()
    paths = [folder / f"experiment{suffix}" for suffix in (".html", ".md", ".csv", ".tex")]
    is_finished = (folder / RESULT_FILE).exists()
    for path in paths:
        if not (is_finished and path.exists()):
            export([path], paper_page(experiment) if path.suffix == ".tex" else page, table)
    if not is_finished:
        write_json(folder / RESULT_FILE, experiment)
    return Document(experiment, page, table, paths)
