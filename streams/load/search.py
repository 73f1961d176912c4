"""`--find-max`: doubles or halves the rate until the verdict changes, then bisects."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from nextclick.simulator.scoring.requirements import Requirement
from nextclick.streams.load.results.trial import Check, LoadTrial, LoadVerdict

MAX_TRIALS = 16
_PRECISION = 1.1
_ABOVE_FLOOR = 1.05  # the last answers come after the run's end, so throughput is a little under the rate


class RateSearch(NamedTuple):
    trials: list[LoadTrial]
    best: LoadTrial
    """The highest that passed, or else the lowest."""
    max_rate: float | None
    verdict: LoadVerdict


def find_max(run: Callable[[int, int], LoadTrial], rate: int, most: int) -> RateSearch:
    """`run` takes the trial's number and its rate. No rate is above `most`."""
    trials: dict[int, LoadTrial] = {}
    passed = 0
    failed = math.inf
    while len(trials) < MAX_TRIALS and 1 <= rate <= most and rate not in trials and failed > passed * _PRECISION:
        trials[rate] = run(len(trials), rate)
        if trials[rate].verdict == "passed":
            passed = rate
        else:
            failed = rate
        if failed == math.inf:
            rate *= 2
        else:
            rate = round(math.sqrt(passed * failed)) if passed else rate // 2
    verdict: LoadVerdict = "passed" if passed else "failed"
    if failed != math.inf and trials[int(failed)].verdict == "generator_behind":
        verdict = "generator_behind"  # the limit that was found is ours, not the target's
    return RateSearch(list(trials.values()), trials[passed or int(failed)], passed or None, verdict)


def first_rate(rate: float, floors: Sequence[Requirement]) -> int:
    """No rate under a floor on throughput can meet it."""
    return max(1, int(rate), *(math.ceil(floor.limit * _ABOVE_FLOOR) for floor in floors))


def held_to_floors(search: RateSearch, floors: Sequence[Requirement]) -> RateSearch:
    """Floors on throughput judge only the rate that was found: a trial that misses one needs more load, not less."""
    checks = [Check.of(floor, search.best) for floor in floors]
    best = msgspec.structs.replace(search.best, requirements=[*search.best.requirements, *checks])
    if search.verdict == "passed" and not all(check.met for check in checks):
        return RateSearch(search.trials, best, None, "failed")
    return search._replace(best=best)
