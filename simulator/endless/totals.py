"""The totals of a run with no end. They take no more memory after a year than after a day."""

from copy import deepcopy
from threading import Lock

import msgspec
import numpy as np

from nextclick.simulator.endless.outcome_sums import OutcomeSums
from nextclick.simulator.endless.recent import RecentTallies
from nextclick.simulator.endless.session_groups import count_ranks, empty_rank_counts
from nextclick.simulator.events.times import DAY, HOUR
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.protocol.plan import Plan, versions
from nextclick.simulator.runs.summary import ModelSummary
from nextclick.simulator.scoring.scoreboard import Scoreboard
from nextclick.simulator.scoring.steps import Grades, Progress, Step
from nextclick.simulator.stored import State

_WINDOWS = {"last hour": HOUR, "last day": DAY}
_SPARE_SESSIONS = 4096


class RecentAccuracy(msgspec.Struct, frozen=True):
    lists: int
    means: list[list[float]]
    """By model and then by metric, in the order of ACCURACY."""


class Figures(msgspec.Struct, frozen=True, kw_only=True):
    """The totals at one moment: all that a report needs."""

    plan: Plan
    time: int
    models: dict[str, ModelSummary]
    """With no intervals yet."""
    rank_counts: np.ndarray
    outcome_sums: OutcomeSums
    recent: dict[str, RecentAccuracy]
    clicks: int
    sessions: int
    reloads: int
    unavailable_targets: int
    unseen_targets: int
    tail_clicks: int
    versions: dict[str, str]


class EndlessTotals:
    """Steps may come from several shards in any order, and any thread may read."""

    def __init__(self, plan: Plan, models: list[str], vocabulary: Vocabulary) -> None:
        """See `rules.endless_plan`."""
        self.plan = plan
        self.models = models
        self.vocabulary = vocabulary
        progress = Progress(plan.first_seq, plan.cut, len(vocabulary.history_clicks), 0)
        self.scoreboard = Scoreboard(models, plan.rules.k, vocabulary, progress, plan.rules.gap)
        self.recent = RecentTallies(len(models), plan.rules.k, plan.cut)
        self.n_changes = 0
        """It goes up whenever the figures may have changed."""
        self._lock = Lock()
        self._rank_counts = empty_rank_counts(len(models), plan.rules.k)
        self._outcome_sums = OutcomeSums.empty(len(models))
        self._sessions = _SessionCount(plan.rules.gap or DAY)
        self._tail_clicks = vocabulary.tail_clicks
        self._versions = versions()

    def observe(self, step: Step, latencies: np.ndarray) -> None:
        with self._lock:
            if credits := self.scoreboard.observe(step, latencies):
                self._outcome_sums.add(credits, self.plan.rules.k)
            self.recent.add(step)
            # Even with no grades, so that a server's first idle step loads the kernel and no request waits for it.
            count_ranks(step.grades.clicks, step.grades.ranks, self._rank_counts)
            if step.grades.size:
                self._sessions.add(step.grades, step.progress.time)
            self.n_changes += bool(len(step.asked) or len(step.outcomes.events))

    def figures(self) -> Figures:
        with self._lock:
            standings = self.scoreboard.standings()
            day = self.recent.day()
            windows = {name: day.last(duration) for name, duration in _WINDOWS.items()}
            return Figures(
                plan=self.plan,
                time=standings.progress.time,
                models={name: ModelSummary.of(score) for name, score in standings.scores.items()},
                rank_counts=self._rank_counts.copy(),
                outcome_sums=OutcomeSums(**self._outcome_sums.state()),
                recent={
                    name: RecentAccuracy(int(its.lists.sum()), its.means().tolist()) for name, its in windows.items()
                },
                clicks=standings.answered,
                sessions=self._sessions.total,
                reloads=standings.progress.reloads,
                unavailable_targets=standings.progress.unavailable_targets,
                unseen_targets=standings.unseen_targets,
                tail_clicks=self._tail_clicks,
                versions=self._versions,
            )

    def state(self) -> State:
        """For a snapshot. The vocabulary's ids are not in it: whoever extends them saves them."""
        with self._lock:
            return {
                "scoreboard": self.scoreboard.state(),
                "recent": self.recent.state(),
                "rank_counts": self._rank_counts.copy(),
                "outcome_sums": self._outcome_sums.state(),
                "sessions": self._sessions.state(),
            }

    def restore(self, state: State) -> None:
        with self._lock:
            self.scoreboard.restore(state["scoreboard"])
            self.recent.restore(state["recent"])
            self._rank_counts = state["rank_counts"].copy()
            self._outcome_sums = OutcomeSums(**deepcopy(state["outcome_sums"]))
            self._sessions.restore(state["sessions"])
            self.n_changes += 1


class _SessionCount:
    """Counts the sessions that have a graded list, and remembers only those that may have another."""

    def __init__(self, gap: int) -> None:
        self._memory = 2 * gap  # a reload keeps a session open with no grade, so one gap would be too short
        self._last_graded: dict[int, int] = {}  # the time, by session
        self._n_forgotten = 0
        self._most_held = _SPARE_SESSIONS

    @property
    def total(self) -> int:
        return self._n_forgotten + len(self._last_graded)

    def add(self, grades: Grades, now: int) -> None:
        self._last_graded.update(zip(grades.clicks["session"].tolist(), grades.clicks["time"].tolist(), strict=True))
        if len(self._last_graded) > self._most_held:
            kept = {session: time for session, time in self._last_graded.items() if time >= now - self._memory}
            self._n_forgotten += len(self._last_graded) - len(kept)
            self._last_graded = kept
            self._most_held = 2 * len(kept) + _SPARE_SESSIONS

    def state(self) -> State:
        return {"last_graded": self._last_graded.copy(), "n_forgotten": self._n_forgotten}

    def restore(self, state: State) -> None:
        self._last_graded = dict(state["last_graded"])
        self._n_forgotten = state["n_forgotten"]
