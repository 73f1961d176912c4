from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from nextclick.cli.options import AsJson
from nextclick.cli.terminal import show_lines
from nextclick.options.experiments import ExperimentOptions

if TYPE_CHECKING:
    from nextclick.jobs.documents import Document
    from nextclick.simulator.runs.experiment import Experiment

StudyPath = Annotated[Path, Argument(metavar="STUDY", help="A TOML file: the log, models, folds, seeds and cutoffs.")]


def experiment(study: StudyPath, options: ExperimentOptions, as_json: AsJson = False) -> None:
    """Replay models over several test periods and seeds, and write one table with tested differences."""
    from nextclick.cli.documents import run_and_show
    from nextclick.jobs.experiment import run_experiment

    folder = Path(options["out"] or Path("experiments", study.stem))
    run_and_show(lambda caller: run_experiment(study, folder, options, caller), _show, as_json)


def _show(document: "Document[Experiment]") -> None:
    from nextclick.cli.results import show_blocks
    from nextclick.simulator.reports.experiment_page import conclusion, tall_table

    show_blocks([tall_table(document.figures), conclusion(document.figures)])
    show_lines("", document.page.subtitle)
