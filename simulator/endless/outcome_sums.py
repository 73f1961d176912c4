"""What the intervals of carts and purchases need of a run with no end: their sums in each group of sessions."""

import msgspec
import numpy as np

from nextclick.simulator.endless.session_groups import N_GROUPS, group_of
from nextclick.simulator.scoring.attribution import OUTCOME_NAMES, Credits
from nextclick.simulator.scoring.intervals import Sample
from nextclick.simulator.scoring.outcomes import OUTCOME_METRICS, ModelOutcomes, gather_outcomes
from nextclick.simulator.scoring.paired import Paired, pair
from nextclick.simulator.scoring.ranks import rank_gains
from nextclick.simulator.scoring.verdict import Verdict
from nextclick.simulator.stored import State


class OutcomeSums(msgspec.Struct, frozen=True):
    lists: np.ndarray  # int64[outcome]
    weights: np.ndarray  # float64[outcome, group]
    earned: np.ndarray  # float64[outcome, group, model, metric]

    @classmethod
    def empty(cls, n_models: int) -> "OutcomeSums":
        group_of(0)  # loads the kernel now, so that no request waits for it
        shape = (len(OUTCOME_NAMES), N_GROUPS, n_models, len(OUTCOME_METRICS))
        return cls(np.zeros(shape[0], np.int64), np.zeros(shape[:2]), np.zeros(shape))

    def add(self, credits: Credits, k: int) -> None:
        gains = rank_gains(k)
        earned = np.stack([gains[metric][credits.ranks] for metric in OUTCOME_METRICS], axis=-1)
        groups = np.array([group_of(session) for session in credits.sessions.tolist()], np.int64)
        for outcome, (rows, weights) in enumerate(credits.by_outcome()):
            self.lists[outcome] += len(rows)
            np.add.at(self.weights[outcome], groups[rows], weights)
            np.add.at(self.earned[outcome], groups[rows], earned[rows] * weights[:, None, None])

    def state(self) -> State:
        """Copies, from which `OutcomeSums(**state)` makes another."""
        return {name: values.copy() for name, values in msgspec.structs.asdict(self).items()}

    def by_model(self, models: list[str], verdict: Verdict) -> dict[str, ModelOutcomes]:
        """Empty until there has been an outcome."""
        if not self.lists.any():
            return {}
        return gather_outcomes(
            (name, int(self.lists[outcome]), self._estimates(outcome, models, verdict))
            for outcome, name in enumerate(OUTCOME_NAMES)
        )

    def _estimates(self, outcome: int, models: list[str], verdict: Verdict) -> dict[str, Paired]:
        groups = np.flatnonzero(self.weights[outcome])
        earned = {
            name: dict(zip(OUTCOME_METRICS, self.earned[outcome, groups, model].T, strict=True))
            for model, name in enumerate(models)
        }
        weights = self.weights[outcome, groups]
        return pair(Sample(groups), earned, weights, verdict.reference, is_baseline=verdict.baseline is not None)
