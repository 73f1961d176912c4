"""`--find-max`: doubles or halves the rate until the verdict changes, then bisects."""

import math
from collections.abc import Callable
from typing import NamedTuple

from nextclick.streams.load.results.trial import Trial, Verdict

MAX_TRIALS = 16
_PRECISION = 1.1


class Search(NamedTuple):
    trials: list[Trial]
    best: Trial
    """The highest that passed, or else the lowest."""
    max_rate: float | None
    verdict: Verdict


def find_max(run: Callable[[int, int], Trial], rate: int, most: int) -> Search:
    """`run` takes the trial's number and its rate. No rate is above `most`."""
    trials: dict[int, Trial] = {}
    passed, failed = 0, math.inf
    while len(trials) < MAX_TRIALS and 1 <= rate <= most and rate not in trials and failed > passed * _PRECISION:
        trials[rate] = run(len(trials), rate)
        passed, failed = (rate, failed) if trials[rate].verdict == "passed" else (passed, rate)
        if failed == math.inf:
            rate *= 2
        else:
            rate = round(math.sqrt(passed * failed)) if passed else rate // 2
    is_blameless = failed != math.inf and trials[int(failed)].verdict == "generator_behind"
    verdict: Verdict = "generator_behind" if is_blameless else "passed" if passed else "failed"
    return Search(list(trials.values()), trials[passed or int(failed)], passed or None, verdict)
