"""A staleness experiment as a page."""

from nextclick.simulator.events.times import DAY, HOUR, MINUTE, SECOND, format_duration, parse_duration
from nextclick.simulator.reports.leaderboard import estimate_cell, estimate_series, grading_notes
from nextclick.simulator.reports.pages.blocks import Axis, Callout, Cell, Chart, Page, Section, Series, Table
from nextclick.simulator.reports.report_page import repeat_facts, scope
from nextclick.simulator.runs.staleness import AgeResult, Retraining, Staleness
from nextclick.simulator.scoring.metrics import heading, shown_pair

_EXPLANATION = (
    "Loss is the share of the live model's {label} that is lost. Unseen loss is the part of it that falls on targets "
    "which the model was not fitted on; the last column is their share. ± gives the 95% interval, paired by session."
)


def staleness_page(staleness: Staleness) -> Page:
    run = staleness.live_run
    charts = [_interval_chart(staleness), _accuracy_chart(staleness)]
    sections = [
        Section("", [advice(staleness, anonymous=True), *charts, interval_table(staleness), age_table(staleness)]),
        Section("Repeating this", [repeat_facts("The live replay", run)]),
    ]
    return Page("Staleness report", scope(run), sections, [*grading_notes(run), *run.notes])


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


def interval_table(staleness: Staleness) -> Table:
    intervals = _intervals(staleness)

    def cell(retraining: Retraining, interval: str) -> Cell:
        loss = retraining.tried.get(interval)
        return Cell("") if loss is None else estimate_cell(loss, ".1%", strong=interval == retraining.every)

    rows = [
        [Cell(name, series=style), *(cell(aged.retraining, interval) for interval in intervals)]
        for style, (name, aged) in enumerate(staleness.models.items())
    ]
    note = (
        f"The advice is in bold. From {_spelt(staleness.test_period)} on, which is the test period, an interval "
        "has the loss of the age that is that much less. A shorter one has a replay of its own, if the search tried it."
    )
    return Table("Loss by retraining interval", ["Model", *map(_spelt, intervals)], rows, note)


def age_table(staleness: Staleness) -> Table:
    k = staleness.k
    metrics = shown_pair(staleness.metric)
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
    if loss is None or retraining.every is None:
        return f"{name} must learn live: every retraining interval that was tried loses more."
    figure = estimate_cell(loss, ".1%")
    sentence = f"Retrain {name} every {_spelt(retraining.every)}; it then loses {figure.text} {figure.detail}".rstrip()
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


def _accuracy_chart(staleness: Staleness) -> Chart:
    series = [
        estimate_series(name, [its.age for its in aged.ages], [its.accuracy[staleness.metric] for its in aged.ages])
        for name, aged in staleness.models.items()
    ]
    title = f"{heading(staleness.metric, staleness.k)} by age"
    return Chart(title, series, Axis("age at the cut", "category"), Axis(format=".4f", from_zero=True))


def _interval_chart(staleness: Staleness) -> Chart:
    intervals = _intervals(staleness)

    def series_of(name: str, retraining: Retraining) -> Series:
        losses = [retraining.tried.get(interval) for interval in intervals]
        return Series(
            name,
            [_spelt(interval) for interval in intervals],
            y=[None if loss is None else loss.value for loss in losses],
            low=[None if loss is None else loss.low for loss in losses],
            high=[None if loss is None else loss.high for loss in losses],
            chosen=intervals.index(retraining.every) if retraining.every else None,
        )

    return Chart(
        f"Loss of {heading(staleness.metric, staleness.k)} by retraining interval",
        [series_of(name, aged.retraining) for name, aged in staleness.models.items()],
        Axis("retrained every", "category"),
        Axis(format=".1%", from_zero=True),
        note="The dashed line is the limit, and a large point is the advice.",
        limit=staleness.max_loss,
    )


def _intervals(staleness: Staleness) -> list[str]:
    """Those tried for any model, shortest first."""
    tried = {interval for aged in staleness.models.values() for interval in aged.retraining.tried}
    return sorted(tried, key=parse_duration)


def _spelt(interval: str) -> str:
    """In the units that a reader would use.

    >>> [_spelt(interval) for interval in ("1446m", "36h", "30m", "90s")]
    ['1d 6m', '1d 12h', '30m', '1m 30s']
    """
    rest = parse_duration(interval)
    parts = []
    for unit in (DAY, HOUR, MINUTE, SECOND, 1):
        count, rest = divmod(rest, unit)
        if count:
            parts.append(format_duration(count * unit))
    return " ".join(parts)
