"""`summary.json`: a run's results, and what it takes to repeat them."""

from pathlib import Path
from typing import Literal

import msgspec

from nextclick.simulator.events.item_table import ItemTableCard
from nextclick.simulator.events.times import format_time
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.protocol.plan import Plan, versions
from nextclick.simulator.protocol.rules import Protocol, Rules
from nextclick.simulator.scoring.breakdowns import Group
from nextclick.simulator.scoring.evidence import Evidence
from nextclick.simulator.scoring.findings import Findings
from nextclick.simulator.scoring.intervals import Estimate, accuracy_of, interval_ends
from nextclick.simulator.scoring.metrics import DECIDING
from nextclick.simulator.scoring.outcomes import ModelOutcomes
from nextclick.simulator.scoring.requirements import ModelCheck
from nextclick.simulator.scoring.scoreboard import Score, Standings
from nextclick.simulator.scoring.verdict import Circumstances, Verdict
from nextclick.simulator.stored import read_versioned

FORMAT_VERSION = 1
SUMMARY_FILE = "summary.json"

Origin = Literal["model", "service", "logged"]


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
    intervals: dict[str, tuple[float, float]] = {}
    """By metric, the ends of its 95% interval. Empty for too few sessions."""
    differences: dict[str, Estimate] = {}
    """By metric, this model less the baseline, or else less the best, paired. Empty for that one."""
    lift: dict[str, Estimate] = {}
    """By metric, the difference from the baseline as a share of the baseline's figure."""
    outcomes: ModelOutcomes | None = None
    """None unless the test period has carts or purchases."""
    origin: Origin = "model"
    """Where its lists came from."""
    longest_list: int | None = None
    """Of lists from outside, which are never filled."""
    learned: bool | None = None
    """Whether it took in the replayed clicks. It is not known for lists from outside, or for a run of nextclick 0.1."""

    @classmethod
    def of(cls, score: Score, fit_seconds: float = 0.0) -> "ModelSummary":
        return cls(
            queries=score.queries,
            predictions=score.predictions,
            hr=score.mean("hr"),
            mrr=score.mean("mrr"),
            ndcg=score.mean("ndcg"),
            coverage=score.coverage,
            popularity=score.popularity,
            fit_seconds=fit_seconds,
            replay_seconds=score.seconds,
            outcomes=ModelOutcomes.of(score.outcomes or {}),
        )

    def with_findings(self, name: str, findings: Findings) -> "ModelSummary":
        """With what the findings say of the model of this name."""
        return msgspec.structs.replace(
            self,
            differences=findings.differences[name],
            lift=findings.lifts[name],
            outcomes=findings.outcomes.get(name),
        )

    @property
    def lists_per_second(self) -> float:
        return self.queries / self.replay_seconds if self.replay_seconds else 0.0

    def estimate(self, metric: str) -> Estimate:
        return Estimate(getattr(self, metric), *self.intervals.get(metric, ()))


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    k: int
    protocol: Protocol
    partial: bool
    """The run ended before its last click."""
    models: dict[str, ModelSummary]
    verdict: Verdict
    breakdowns: list[Group] = []
    """By day, by new and returning visitor if the log allows, and by each column of `--by`."""
    rules: Rules
    cut: str
    end: str
    """The time of the last click handled."""
    history_clicks: int
    skipped_clicks: int = 0
    """Those of them that were only counted, being older than `--keep`. `log_digest` is of the others."""
    replayed_clicks: int
    """Those that got lists. After a stop on Kafka, some shards may have come further than others."""
    planned_clicks: int
    reloads: int = 0
    """Clicks on the item just clicked, which graded no list. With `--exclude none` they are graded, and this is 0."""
    item_table: ItemTableCard | None = None
    unavailable_targets: int = 0
    """Clicks on an item that the item table kept out of the list before. They are graded, and are misses."""
    unlogged_clicks: int = 0
    """Clicks of the test period that are graded for no model, because a `logged` one had no list for them."""
    sessions: int
    """Those with a graded list."""
    tail_clicks: int
    """Four fifths of the history's items have no more clicks than this. The others are its head."""
    unseen_target_share: float
    """Of the graded lists, those whose target is not in the history."""
    log_digest: str
    notes: tuple[str, ...]
    command: str
    versions: dict[str, str]
    predictions_digest: str | None = None
    """Of the grades in the folder's predictions, in whatever order. Runs of nextclick 0.1 have none."""
    requirements: tuple[ModelCheck, ...] = ()

    @classmethod
    def of(
        cls,
        plan: Plan,
        vocabulary: Vocabulary,
        standings: Standings,
        evidence: Evidence,
        fit_seconds: dict[str, float],
        learns: dict[str, bool],
        baseline: str | None = None,
    ) -> "Summary":
        is_partial = standings.progress.next_seq < plan.first_seq + plan.clicks
        graded = evidence.graded_lists()
        circumstances = Circumstances(is_partial, graded.repeats, evidence.session_id_of, baseline)
        findings = Findings.of(graded.targets, graded.sample, graded.ranks, plan.rules.k, DECIDING, circumstances)
        models = {}
        for index, (name, score) in enumerate(standings.scores.items()):
            estimates = accuracy_of(graded.sample, graded.ranks[name], plan.rules.k)
            estimates["coverage"] = evidence.coverage(index, graded, standings.progress.n_items)
            estimates["popularity"] = evidence.popularity(index, graded)
            models[name] = msgspec.structs.replace(
                ModelSummary.of(score, fit_seconds.get(name, 0.0)).with_findings(name, findings),
                intervals=interval_ends(estimates),
                learned=learns[name] and not plan.rules.frozen if name in learns else None,
            )
        return cls(
            k=plan.rules.k,
            protocol=plan.rules.protocol,
            partial=circumstances.partial,
            models=models,
            verdict=findings.verdict,
            breakdowns=findings.groups,
            rules=plan.rules,
            cut=format_time(plan.cut),
            end=format_time(standings.progress.time),
            history_clicks=plan.first_seq + vocabulary.skipped_clicks,
            skipped_clicks=vocabulary.skipped_clicks,
            replayed_clicks=standings.answered,
            planned_clicks=plan.clicks,
            reloads=standings.progress.reloads,
            item_table=plan.item_table,
            unavailable_targets=standings.progress.unavailable_targets,
            sessions=graded.sample.n_sessions,
            tail_clicks=vocabulary.tail_clicks,
            unseen_target_share=standings.unseen_targets / max(1, len(graded.seqs)),
            log_digest=plan.log_digest,
            notes=plan.notes,
            command=plan.command,
            versions=versions(),
        )

    @property
    def graded(self) -> int:
        """Lists per model, which is the same for all."""
        return max((model.predictions for model in self.models.values()), default=0)

    def describe_rules(self) -> str:
        learned = {name: model.learned for name, model in self.models.items() if model.learned is not None}
        return self.rules.describe(learned)

    @property
    def passed(self) -> bool:
        """Whether every requirement is met."""
        return all(check.met for check in self.requirements)

    @classmethod
    def read(cls, folder: Path) -> "Summary":
        return read_versioned(folder / SUMMARY_FILE, cls, FORMAT_VERSION, "run folder")
