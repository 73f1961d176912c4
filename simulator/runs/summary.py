"""`summary.json`: a run's results, and what it takes to repeat them."""

from pathlib import Path

import msgspec

from nextclick.simulator.rules import Protocol, Rules
from nextclick.simulator.runs.plan import Plan, versions
from nextclick.simulator.runs.scoreboard import Standings
from nextclick.simulator.stored import read_versioned
from nextclick.simulator.times import format_time

FORMAT_VERSION = 1
SUMMARY_FILE = "summary.json"


class ModelSummary(msgspec.Struct, frozen=True, kw_only=True):
    queries: int
    predictions: int
    hr: float
    mrr: float
    ndcg: float
    coverage: float
    popularity: float
    fit_seconds: float
    replay_seconds: float


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    k: int
    protocol: Protocol
    partial: bool
    """The run ended before its last click."""
    models: dict[str, ModelSummary]
    rules: Rules
    cut: str
    end: str
    """The time of the last click handled."""
    history_clicks: int
    replayed_clicks: int
    planned_clicks: int
    unseen_target_share: float
    """Of the graded lists, those whose target is not in the history."""
    log_digest: str
    notes: tuple[str, ...]
    command: str
    versions: dict[str, str]

    @classmethod
    def of(cls, plan: Plan, standings: Standings, fit_seconds: dict[str, float]) -> "Summary":
        models = {
            name: ModelSummary(
                queries=score.queries,
                predictions=score.predictions,
                **{metric: score.mean(metric) for metric in score.sums},
                coverage=score.coverage,
                popularity=score.popularity,
                fit_seconds=fit_seconds.get(name, 0),
                replay_seconds=score.seconds,
            )
            for name, score in standings.scores.items()
        }
        replayed = standings.progress.next_seq - plan.first_seq
        graded = max((model.predictions for model in models.values()), default=0)
        return cls(
            k=plan.rules.k,
            protocol=plan.rules.protocol,
            partial=replayed < plan.clicks,
            models=models,
            rules=plan.rules,
            cut=format_time(plan.cut),
            end=format_time(standings.progress.time),
            history_clicks=plan.first_seq,
            replayed_clicks=replayed,
            planned_clicks=plan.clicks,
            unseen_target_share=standings.unseen_targets / max(1, graded),
            log_digest=plan.log_digest,
            notes=plan.notes,
            command=plan.command,
            versions=versions(),
        )

    @classmethod
    def read(cls, folder: Path) -> "Summary":
        return read_versioned(folder / SUMMARY_FILE, cls, FORMAT_VERSION, "run folder")
