"""How seldom a model can be retrained, given what it loses."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from nextclick.simulator.events.times import DAY, HOUR, MINUTE, SECOND, format_duration
from nextclick.simulator.runs.staleness import Retraining
from nextclick.simulator.scoring.breakdowns import BULK
from nextclick.simulator.scoring.intervals import Estimate


def longest_cycle(losses: dict[int, Estimate], limit: float) -> Retraining | None:
    """`losses` are those at the end of ever longer cycles.

    A model ages through every shorter cycle on its way to a long one, so the first loss over the limit ends the search.
    """
    longest = None
    for cycle, loss in losses.items():
        if loss.value > limit:
            break
        longest = Retraining(format_duration(cycle), loss, is_longest_tried=cycle == max(losses))
    return longest


def search_cycles(cycles: Sequence[int], measure: Callable[[int], Estimate], limit: float) -> Retraining:
    """The longest within the limit, by bisection, since each measurement is a replay."""
    losses: dict[int, Estimate] = {}

    def loss_at(cycle: int) -> float:
        losses[cycle] = measure(cycle)
        return losses[cycle].value

    within = bisect_right(cycles, limit, key=loss_at)
    if not within:
        return Retraining(None, tried=_by_name(losses))
    longest = cycles[within - 1]
    return Retraining(format_duration(longest), losses[longest], tried=_by_name(losses))


def with_losses(retraining: Retraining, losses: dict[int, Estimate]) -> Retraining:
    """Adds these to the intervals that it has tried, which are all shorter."""
    return msgspec.structs.replace(retraining, tried=retraining.tried | _by_name(losses))


def _by_name(losses: dict[int, Estimate]) -> dict[str, Estimate]:
    return {format_duration(cycle): losses[cycle] for cycle in sorted(losses)}


def graded_period(since_cut: np.ndarray) -> int:
    """How long the bulk of the graded clicks took, in the largest unit that is right to a tenth."""
    length = float(np.quantile(since_cut, BULK)) / BULK
    for unit in (DAY, HOUR, MINUTE):
        rounded = max(1, round(length / unit)) * unit
        if abs(rounded - length) <= length / 10:
            return rounded
    return max(1, round(length / SECOND)) * SECOND
