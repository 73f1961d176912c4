"""A staleness experiment as a page."""

from nextclick.simulator.reports.leaderboard import estimate_cell, reload_notes
from nextclick.simulator.reports.pages.blocks import Axis, Callout, Cell, Chart, Page, Section, Table
from nextclick.simulator.reports.report_page import estimate_series, repeat_facts, scope
from nextclick.simulator.runs.staleness import AgeResult, Retraining, Staleness
from nextclick.simulator.scoring.metrics import heading, shown_pair

_AGE = "age at the cut"
_EXPLANATION = (
    "Loss is the share of the live model's {label} that is lost. Unseen loss is the part of it that falls on targets "
    "which the model was not fitted on; the last column is their share. ± gives the 95% interval, paired by session."
)


def staleness_page(staleness: Staleness) -> Page:
    run = staleness.live_run
    sections = [
        Section("", [advice(staleness, anonymous=True), *_charts(staleness), age_table(staleness)]),
        Section("Repeating this", [repeat_facts("The live replay", run)]),
    ]
    return Page("Staleness report", scope(run), sections, [*reload_notes(run), *run.notes])


def advice(staleness: Staleness, anonymous: bool = False) -> Callout:
    goal = f"To lose at most {100 * staleness.max_loss:g}% of the live {heading(staleness.metric, staleness.k)}:"
    sentences = []
    for name, aged in staleness.models.items():
        sentences.append(_advice(name, aged.retraining, staleness.max_loss))
        if aged.trains_live:
            sentences.append(_worth_of_learning(name, aged.ages[1]))
        elif aged.has_weights:
            sentences.append(f"Even live, {name} keeps the weights of the cut, so training more often may gain more.")
    if long_sessions := staleness.live_run.verdict.long_sessions:
        sentences += long_sessions.sentences(anonymous)
    return Callout(goal, sentences)


def age_table(staleness: Staleness) -> Table:
    k, metrics = staleness.k, shown_pair(staleness.metric)
    rows = [
        [
            Cell(name, series=style),
            Cell(result.age),
            *(estimate_cell(result.accuracy[metric]) for metric in metrics),
            *_losses(result),
        ]
        for style, (name, aged) in enumerate(staleness.models.items())
        for result in aged.ages
    ]
    headings = ["Model", "Age", *(heading(metric, k) for metric in metrics), "Loss", "Unseen loss", "Unseen targets"]
    note = _EXPLANATION.format(label=heading(staleness.metric, k))
    return Table("Accuracy by age", headings, rows, note, label_columns=2)


def _worth_of_learning(name: str, at_cut: AgeResult) -> str:
    assert at_cut.loss is not None
    figure = estimate_cell(at_cut.loss, ".1%")
    worth = f"{figure.text} {figure.detail}".rstrip()
    return f"Learning live is worth {worth} to {name}: that is what it loses with the weights of the cut."


def _advice(name: str, retraining: Retraining, limit: float) -> str:
    loss = retraining.loss
    if loss is None:
        return f"{name} must learn live: every retraining interval that was tried loses more."
    figure = estimate_cell(loss, ".1%")
    sentence = f"Retrain {name} every {retraining.every}; it then loses {figure.text} {figure.detail}".rstrip()
    if loss.high is None or loss.high > limit:
        return f"{sentence}, which could be over the limit."
    return (
        f"{sentence}. Older --ages may show that less often will do." if retraining.is_longest_tried else f"{sentence}."
    )


def _losses(result: AgeResult) -> list[Cell]:
    if result.loss is None or result.unseen_loss is None:
        return [Cell("")] * 3
    shares = (estimate_cell(estimate, ".1%") for estimate in (result.loss, result.unseen_loss))
    return [*shares, Cell(f"{result.unseen_target_share:.1%}")]


def _charts(staleness: Staleness) -> list[Chart]:
    accuracy, losses = [], []
    for name, aged in staleness.models.items():
        ages = [result.age for result in aged.ages]
        accuracy.append(estimate_series(name, ages, [result.accuracy[staleness.metric] for result in aged.ages]))
        losses.append(estimate_series(name, ages[1:], [result.loss for result in aged.ages if result.loss]))
    label, x = heading(staleness.metric, staleness.k), Axis(_AGE, "category")
    return [
        Chart(label, accuracy, x, Axis(format=".4f", from_zero=True)),
        Chart(f"Loss of {label} against live", losses, x, Axis(format=".1%", from_zero=True), limit=staleness.max_loss),
    ]
