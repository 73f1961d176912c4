"""`--find-max`: doubles or halves the rate until the verdict changes, then bisects."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from nextclick.streams.load.results.requirements import Requirement
from nextclick.streams.load.results.trial import Check, Trial, Verdict

MAX_TRIALS = 16
_PRECISION = 1.1
_ABOVE_FLOOR = 1.05  # the last answers come after the run's end, so throughput is a little under the rate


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


def first_rate(rate: float, floors: Sequence[Requirement]) -> int:
    """No rate under a floor on throughput can meet it."""
    return max(1, int(rate), *(math.ceil(floor.limit * _ABOVE_FLOOR) for floor in floors))


def held_to_floors(search: Search, floors: Sequence[Requirement]) -> Search:
    """Floors on throughput judge only the rate that was found: a trial that misses one needs more load, not less."""
    checks = [Check.of(floor, search.best) for floor in floors]
    best = msgspec.structs.replace(search.best, requirements=[*search.best.requirements, *checks])
    if search.verdict == "passed" and not all(check.met for check in checks):
        return Search(search.trials, best, None, "failed")
    return search._replace(best=best)
