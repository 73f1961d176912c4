"""An experiment as a page, and as the table for a paper."""

from statistics import fmean

from nextclick.simulator.reports.pages.blocks import (
    Axis,
    Block,
    Callout,
    Cell,
    Chart,
    Facts,
    Page,
    Section,
    Series,
    Table,
)
from nextclick.simulator.runs.experiment import Experiment, ExperimentPlan, PlannedModel, Spread
from nextclick.simulator.scoring.metrics import ACCURACY, DECIDING, figure_key, heading
from nextclick.simulator.scoring.significance import LEVEL
from nextclick.simulator.wording import counted

_TITLE = "Experiment"
_AHEAD = "\N{UPWARDS ARROW}"
_BEHIND = "\N{DOWNWARDS ARROW}"
_FEW_FOLDS = 5


def experiment_page(experiment: Experiment) -> Page:
    sections = [Section("", [conclusion(experiment), results_table(experiment)])]
    if len(experiment.models) > 1 and _tested_metrics(experiment.plan):
        sections.append(_differences_section(experiment))
    if len(experiment.plan.folds) > 1:
        sections.append(_folds_section(experiment))
    if len(experiment.plan.cutoffs) > 1:
        sections.append(Section("By cutoff", [_cutoff_chart(experiment, metric) for metric in experiment.plan.metrics]))
    sections.append(_repeating_section(experiment.plan))
    return Page(_TITLE, _scope(experiment.plan), sections, experiment.plan.notes)


def paper_page(experiment: Experiment) -> Page:
    """The one table. Its caption says what was run."""
    return Page(_TITLE, "", [Section("", [results_table(experiment)])], [_scope(experiment.plan)])


def results_table(experiment: Experiment) -> Table:
    columns = experiment.plan.columns
    rows = [
        [Cell(name, series=style), *(_cell(experiment, name, metric, cutoff) for metric, cutoff in columns)]
        for style, name in enumerate(experiment.models)
    ]
    return Table("Results", ["Model", *(_heading(*column) for column in columns)], rows, _legend(experiment))


def tall_table(experiment: Experiment) -> Table:
    """The same cells with a row per model and cutoff, for a terminal."""
    plan = experiment.plan
    rows = []
    for name in experiment.models:
        for cutoff in plan.cutoffs:
            cells = [_cell(experiment, name, metric, cutoff) for metric in plan.metrics]
            inline = [Cell(f"{cell.text} {cell.detail}".strip(), strong=cell.strong) for cell in cells]
            rows.append([Cell(name if cutoff == plan.cutoffs[0] else ""), Cell(f"@{cutoff}"), *inline])
    names = [_heading(metric, plan.cutoffs[0]).partition("@")[0] for metric in plan.metrics]
    return Table("Results", ["Model", "Cutoff", *names], rows, _legend(experiment))


def conclusion(experiment: Experiment) -> Callout:
    """It speaks of one column, the deciding metric at the longest cutoff."""
    plan = experiment.plan
    metric = _leading_metric(plan)
    key = figure_key(metric, plan.cutoffs[-1])
    column = _heading(metric, plan.cutoffs[-1])
    if not experiment.comparisons:
        highest = max(experiment.models, key=lambda name: experiment.models[name][key].mean)
        headline = f"{highest} has the highest {column}, {experiment.models[highest][key].mean:.4f}."
        one_fold = "One fold cannot tell a better model from a lucky day, so no difference is tested."
        return Callout(headline, [one_fold] if len(plan.folds) == 1 and len(plan.models) > 1 else [])

    by_mark: dict[str, list[str]] = {_AHEAD: [], _BEHIND: [], "": []}
    for name, figures in experiment.models.items():
        if name != plan.baseline:
            by_mark[_mark(figures[key])].append(name)
    if by_mark[_AHEAD]:
        headline = f"Ahead of {plan.baseline} on {column}: {'; '.join(by_mark[_AHEAD])}."
    else:
        headline = f"No model is shown to be ahead of {plan.baseline} on {column}."
    sentences = []
    if by_mark[_BEHIND]:
        sentences.append(f"Behind it: {'; '.join(by_mark[_BEHIND])}.")
    if by_mark[""]:
        sentences.append(f"Not told apart from it: {'; '.join(by_mark[''])}.")
        more = "more folds" if len(plan.folds) < _FEW_FOLDS else "more folds or seeds, or fewer comparisons,"
        sentences.append(f"That does not make them equal: {more} may show a difference.")
    if any(len(model.seeds) == 1 for model in plan.models.values()):
        sentences.append("With one seed, the test cannot allow for a lucky one.")
    return Callout(headline, sentences)


def _heading(metric: str, cutoff: int) -> str:
    return heading(metric, cutoff) if metric in ACCURACY else f"{heading(metric, cutoff)}@{cutoff}"


def _tested_metrics(plan: ExperimentPlan) -> list[str]:
    return [metric for metric in plan.metrics if metric in ACCURACY]


def _leading_metric(plan: ExperimentPlan) -> str:
    return DECIDING if DECIDING in plan.metrics else (_tested_metrics(plan) or plan.metrics)[0]


def _mark(spread: Spread) -> str:
    if spread.difference is None or not spread.difference.significant:
        return ""
    return _AHEAD if spread.difference.value > 0 else _BEHIND


def _cell(experiment: Experiment, model: str, metric: str, cutoff: int) -> Cell:
    """The mark comes first, so that the digits of a column stay in line."""
    key = figure_key(metric, cutoff)
    spread = experiment.models[model][key]
    highest = max(figures[key].mean for figures in experiment.models.values())
    is_best = metric in ACCURACY and 0 < spread.mean == highest
    return Cell(f"{_mark(spread)}{spread.mean:.4f}", "" if spread.sd is None else f"±{spread.sd:.4f}", is_best)


def _legend(experiment: Experiment) -> str:
    legend = "Mean ± standard deviation over each model's runs; the highest accuracy is in bold."
    if not experiment.comparisons:
        return legend
    return (
        f"{legend} {_AHEAD} and {_BEHIND} mark a significant difference from {experiment.baseline} (paired by fold, "
        f"allowing for seeds and sessions; Holm-corrected p < {LEVEL} over "
        f"{counted(experiment.comparisons, 'comparison')})."
    )


def _scope(plan: ExperimentPlan) -> str:
    seeds = max(len(model.seeds) for model in plan.models.values())
    seeded = f", with {counted(seeds, 'seed')} for each model that has one" if seeds else ""
    return f"{counted(len(plan.folds), 'test period')} from {plan.folds[0].cut}{seeded}; {plan.rules.describe()}."


def _differences_section(experiment: Experiment) -> Section:
    plan = experiment.plan
    cutoff = plan.cutoffs[-1]
    metrics = _tested_metrics(plan)
    others = {name: style for style, name in enumerate(experiment.models) if name != plan.baseline}

    def cell(name: str, metric: str) -> Cell:
        spread = experiment.models[name][figure_key(metric, cutoff)]
        assert spread.difference is not None
        p = spread.difference.corrected_p
        detail = "" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
        return Cell(f"{spread.difference.value:+.4f}", detail, strong=spread.difference.significant)

    def point(name: str, metric: str) -> Series:
        difference = experiment.models[name][figure_key(metric, cutoff)].difference
        assert difference is not None
        column = [_heading(metric, cutoff)]
        return Series(name, column, [difference.value], [difference.low], [difference.high], others[name])

    rows = [[Cell(name, series=style), *(cell(name, metric) for metric in metrics)] for name, style in others.items()]
    leading = _leading_metric(plan)
    chart = Chart(
        _heading(leading, cutoff),
        [point(name, leading) for name in others],
        Axis(scale="category"),
        Axis(format="+.4f"),
        kind="bars",
        note="The 95% intervals are each one's own, and are not corrected for the number of comparisons.",
    )
    headings = ["Model", *(_heading(metric, cutoff) for metric in metrics)]
    table = Table(
        "Mean differences",
        headings,
        rows,
        "Significant ones are in bold, and p is corrected. The CSV file has every cutoff.",
    )
    return Section(f"Difference from {plan.baseline}", [chart, table])


def _folds_section(experiment: Experiment) -> Section:
    plan = experiment.plan
    folds = [f"#{number}" for number, _ in enumerate(plan.folds, 1)]
    charts: list[Block] = []
    for metric in plan.metrics:
        series = []
        for name, figures in experiment.models.items():
            values = figures[figure_key(metric, plan.cutoffs[-1])].values
            ends = (list(map(min, values)), list(map(max, values))) if len(values[0]) > 1 else ((), ())
            series.append(Series(name, folds, list(map(fmean, values)), *ends))
        charts.append(Chart(_heading(metric, plan.cutoffs[-1]), series, Axis("Fold", "category"), Axis(format=".4f")))
    return Section("By fold", charts, "A point is the mean over seeds. Its bars span the lowest and highest seed.")


def _cutoff_chart(experiment: Experiment, metric: str) -> Chart:
    cutoffs = experiment.plan.cutoffs
    series = [
        Series(name, [f"@{cutoff}" for cutoff in cutoffs], [figures[figure_key(metric, at)].mean for at in cutoffs])
        for name, figures in experiment.models.items()
    ]
    return Chart(_heading(metric, cutoffs[0]).partition("@")[0], series, Axis(scale="category"), Axis(format=".4f"))


def _repeating_section(plan: ExperimentPlan) -> Section:
    folds = {
        f"#{number}": f"{counted(fold.replayed_clicks, 'click')} from {fold.cut} to {fold.until or 'the end'}, "
        f"after {fold.history_clicks:,} of history"
        for number, fold in enumerate(plan.folds, 1)
    }
    setting = {
        "Protocol": f"{plan.rules.describe()}, k = {plan.rules.k}",
        "Data hash (SHA-256)": plan.folds[-1].log_digest,
        "Versions": ", ".join(f"{package} {version}" for package, version in plan.versions.items()),
    }
    blocks: list[Block] = [
        Facts("Folds", folds),
        Facts("Models", {name: _describe(model) for name, model in plan.models.items()}),
        Facts("Setting", setting),
    ]
    return Section("Repeating this", blocks, "The folder has the study file, and all of this in plan.json.")


def _describe(model: PlannedModel) -> str:
    parameters = [f"{key}={value}" for key, value in model.spec.parameters.items() if key != "seed"]
    seeds = [f"seeds {', '.join(map(str, model.seeds))}"] if model.seeds else []
    sources = [f"{file} {digest[:12]}" for file, digest in model.source_digests.items()]
    return "; ".join(filter(None, [model.spec.name, ", ".join(parameters), *seeds, *sources]))
