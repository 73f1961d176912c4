"""Runs a published table again, under its own protocol and under the live one."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import msgspec
import numpy as np

from nextclick.errors import InputError
from nextclick.options.log import Options, Protocol
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import DAY, format_time
from nextclick.simulator.experiments.studies import Study, on_dataset, studies_named
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, Split, drop_rare, split_log
from nextclick.simulator.reading.reader import Source, read_log
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import period_of, read_options_of
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.scoring.metrics import EVERY_METRIC


class ReproducedRow(msgspec.Struct, frozen=True):
    """Figures by metric; ours are means over the windows."""

    published: dict[str, float]
    ours: dict[str, float]
    difference: dict[str, float]
    live: dict[str, float] | None


class Reproduction(msgspec.Struct, frozen=True, kw_only=True):
    study: str
    dataset: str
    score: str
    models: dict[str, ReproducedRow]
    published_counts: dict[str, int]
    counts: list[dict[str, int]]
    """Ours, for each window."""
    notes: list[str]


def reproduce_study(
    name: str,
    source: Source,
    models: Sequence[str],
    options: Options,
    resources: Resources,
    dataset: str | None = None,
    live: bool = True,
) -> Reproduction:
    """With a `test` option, the two files stand in for the study's filters and windows."""
    studies = studies_named(name)
    reading = read_options_of(options)
    support = period_of(options).min_item_support
    log = read_log(source, reading, gap=None)  # as the papers read it, with any duplicate rows
    test_source = options.get("test")
    test = None if test_source is None else read_log(test_source, reading, gap=None)
    study = on_dataset(studies, dataset, int(log.times[0]))
    rows = study.narrowed(models)
    named_models = name_models([NamedModel.of(row.model, row.label) for row in rows])

    counts: list[dict[str, int]] = []
    results: dict[Protocol, list[Summary]] = {"published": [], "live": []} if live else {"published": []}
    n_windows = len(study.windows.offsets) if study.windows and test is None else 1
    for protocol, summaries in results.items():
        for window, split in enumerate(_splits(study, log, test, protocol, support), 1):
            if protocol == "published":
                counts.append(_counts(split))
            title = f"Window {window} of {n_windows}, {protocol} protocol"
            summaries.append(evaluate(split, named_models, resources.within(title)))
            resources.progress(title, 1)

    comparisons = {}
    for row in rows:
        ours = _means(results["published"], row.name)
        difference = {metric: ours[metric] - figure for metric, figure in row.published.items()}
        comparisons[row.name] = ReproducedRow(
            row.published, ours, difference, _means(results["live"], row.name) if live else None
        )
    notes = [*log.notes, study.note]
    if test is not None:
        notes.append("The two files were used as the split, in place of the study's own filters and windows.")
    return Reproduction(
        study=study.name,
        dataset=study.dataset,
        score=study.score,
        models=comparisons,
        published_counts=study.counts,
        counts=counts,
        notes=notes,
    )


def _splits(study: Study, log: Log, test: Log | None, protocol: Protocol, support: int) -> Iterator[Split]:
    rules = Rules.of(protocol, score=study.score, exclude="none")  # live too, to be comparable with the papers
    windows = study.windows
    if test is not None or windows is None:
        yield split_log(log, rules, Period(min_item_support=support), test)
        return
    first_day = int(log.times[0]) // DAY * DAY
    last_cut = first_day + (windows.offsets[-1] + windows.train_days) * DAY
    if log.times[-1] < last_cut:
        raise InputError(
            f"{study.name} needs the whole dataset, past {format_time(last_cut)}, but this log ends at "
            f"{format_time(log.times[-1])}; for a ready-made split, give --test"
        )
    placed_at = log.times
    if protocol == "published":  # a session belongs, whole, to the day on which it ends
        log = drop_rare(log, support)
        ends = np.zeros(len(log.session_ids), np.int64)
        np.maximum.at(ends, log.sessions, log.times)
        placed_at = ends[log.sessions]
    for offset in windows.offsets:
        start = first_day + offset * DAY
        cut = start + windows.train_days * DAY
        window = log.take((placed_at >= start) & (placed_at < cut + windows.test_days * DAY))
        if not len(window):
            raise InputError(f"the log has no clicks in the window that starts at {format_time(start)}")
        yield split_log(window, rules, Period(cut=cut, min_item_support=1))


def _counts(split: Split) -> dict[str, int]:
    history = split.history.log
    return {
        "train_clicks": len(history),
        "train_sessions": len(history.session_ids),
        "train_items": len(history.item_ids),
        "test_clicks": split.size,
        "test_sessions": len(np.unique(split.log.sessions[split.first_seq :])),
    }


def _means(summaries: list[Summary], model: str) -> dict[str, float]:
    return {metric: fmean(getattr(summary.models[model], metric) for summary in summaries) for metric in EVERY_METRIC}
