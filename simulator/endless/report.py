"""A report on a run with no end, from the figures that it last published."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.endless.folder import read_figures
from nextclick.simulator.endless.session_groups import CountedLists
from nextclick.simulator.endless.totals import Figures
from nextclick.simulator.events.times import format_time
from nextclick.simulator.runs.comparison import Comparison
from nextclick.simulator.runs.summary import ModelSummary, Summary
from nextclick.simulator.runs.terms import Terms
from nextclick.simulator.scoring.breakdowns import Group
from nextclick.simulator.scoring.cutoffs import accuracy_at
from nextclick.simulator.scoring.intervals import Estimate, accuracy_of, interval_ends
from nextclick.simulator.scoring.lift import lifts_by_model
from nextclick.simulator.scoring.metrics import ACCURACY, Metric, require_metric
from nextclick.simulator.scoring.verdict import Circumstances, judge

_NO_END = (
    "This run has no end, and these are its figures so far. The intervals hold for one look at a time fixed "
    "beforehand: looking until there is a winner will often find a false one."
)


def compare_state(
    folder: Path, metric: Metric, baseline: str | None, require: Sequence[str], cutoffs: Sequence[int] = ()
) -> Comparison:
    require_metric(metric)
    figures = read_figures(folder)
    if not figures.sessions:
        raise InputError(f"the run in {folder} has graded no list yet")
    terms = Terms.of(list(figures.models), baseline, require)
    lists = CountedLists.of(figures.rank_counts, list(figures.models))
    summary = terms.conclude(_summary_of(figures, lists, metric, baseline))
    return Comparison(
        k=summary.k,
        lists=summary.graded,
        sessions=summary.sessions,
        verdict=summary.verdict,
        models=summary.models,
        groups=[*_recent_groups(figures), *_repeat_groups(lists, summary.k)],
        runs={folder.resolve().name: summary},
        requirements=summary.requirements,
        cutoffs=accuracy_at(cutoffs, lists.sample, lists.ranks, summary.k),
    )


def _summary_of(figures: Figures, lists: CountedLists, metric: Metric, baseline: str | None) -> Summary:
    plan = figures.plan
    k = plan.rules.k
    circumstances = Circumstances(repeats=lists.repeats, session_id_of=None, baseline=baseline)
    verdict, differences = judge(lists.sample, lists.ranks, k, metric, circumstances)
    lifts = lifts_by_model(lists.sample, lists.ranks, baseline, k)
    outcomes = figures.outcome_sums.by_model(list(figures.models), verdict)
    models: dict[str, ModelSummary] = {}
    for name, model in figures.models.items():
        intervals = interval_ends(accuracy_of(lists.sample, lists.ranks[name], k))
        models[name] = msgspec.structs.replace(
            model, intervals=intervals, differences=differences[name], lift=lifts[name], outcomes=outcomes.get(name)
        )
    return Summary(
        k=k,
        protocol=plan.rules.protocol,
        partial=False,
        models=models,
        verdict=verdict,
        rules=plan.rules,
        cut=format_time(plan.cut),
        end=format_time(figures.time),
        history_clicks=plan.first_seq,
        replayed_clicks=figures.clicks,
        planned_clicks=figures.clicks,
        reloads=figures.reloads,
        item_table=plan.item_table,
        unavailable_targets=figures.unavailable_targets,
        sessions=figures.sessions,
        tail_clicks=figures.tail_clicks,
        unseen_target_share=figures.unseen_targets / int(lists.sample.counts.sum()),
        log_digest=plan.log_digest,
        notes=(_NO_END, *plan.notes),
        command=plan.command,
        versions=figures.versions,
    )


def _recent_groups(figures: Figures) -> list[Group]:
    groups = []
    for window, recent in figures.recent.items():
        accuracy: dict[str, dict[str, Estimate]] = {
            name: dict(zip(ACCURACY, map(Estimate, means), strict=True))
            for name, means in zip(figures.models, recent.means, strict=True)
        }
        if recent.lists:
            groups.append(Group("recent", window, recent.lists, None, accuracy))
    return groups


def _repeat_groups(lists: CountedLists, k: int) -> list[Group]:
    groups = []
    for name, mask in (("new", ~lists.repeats), ("repeat", lists.repeats)):
        if len(rows := np.flatnonzero(mask)):
            sample = lists.sample.take(rows)
            accuracy = {model: accuracy_of(sample, ranks[rows], k) for model, ranks in lists.ranks.items()}
            groups.append(Group("repeat", name, int(sample.counts.sum()), None, accuracy))
    return groups
