"""Which model wins, by paired differences on the same clicks."""

import msgspec
import numpy as np

from nextclick.simulator.logs.wording import counted
from nextclick.simulator.reports.intervals import FEWEST_SESSIONS, Estimate, Sample
from nextclick.simulator.reports.metrics import ACCURACY, Metric, heading
from nextclick.simulator.runs.scoreboard import rank_gains

Differences = dict[str, dict[str, Estimate]]
"""By model and then by metric: that model less the best. The best itself has none."""


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    metric: Metric
    best: str
    """The model with the highest figure, which may be luck."""
    winner: str | None
    """The best, if its lead over every other model is outside the 95% interval."""
    headline: str
    reasons: tuple[str, ...]


def judge(sample: Sample, ranks: dict[str, np.ndarray], k: int, metric: Metric) -> tuple[Verdict, Differences]:
    """The best must beat its closest rival, which more rivals only make harder. So among equal models a winner is
    named at most one time in twenty, with no correction for their number.
    """
    gains = rank_gains(k)
    best, *others = sorted(ranks, key=lambda name: -gains[metric][ranks[name]].sum())
    differences: Differences = {best: {}} | {
        name: {each: sample.mean(gain[ranks[name]] - gain[ranks[best]]) for each, gain in gains.items()}
        for name in others
    }
    close = [name for name in others if differences[name][metric].sign == 0]
    label = heading(metric, k)
    if not others:
        headline, reasons = f"{best} ran alone, so there is nothing to compare.", []
    elif sample.n_sessions < FEWEST_SESSIONS:
        headline = "There are too few sessions to name a winner."
        reasons = [f"Lists were graded in {counted(sample.n_sessions, 'session')}; intervals need {FEWEST_SESSIONS}."]
    else:
        dissent = _dissent(best, differences, k)
        win = f"{best} wins on {label}{', but not on every metric' if dissent else ''}."
        headline = f"The difference between {_listed([best, *close])} is unclear." if close else win
        reasons = [*(_lead(best, name, label, differences[name][metric]) for name in close or others[:1]), *dissent]
    winner = best if others and not close else None
    return Verdict(metric=metric, best=best, winner=winner, headline=headline, reasons=tuple(reasons)), differences


def _lead(best: str, rival: str, label: str, difference: Estimate) -> str:
    if not difference.margin and not difference.value:
        return f"{best} and {rival} have the same {label} in every session."
    lead = f"{best} leads {rival} by {abs(difference.value):.4f} ± {difference.margin:.4f} in {label}"
    return f"{lead} (95% interval, paired by session)." if difference.sign else f"{lead}, which could be chance."


def _dissent(best: str, differences: Differences, k: int) -> list[str]:
    """For each other metric on which the best is clearly beaten, the model that beats it most."""
    sentences = []
    for metric in ACCURACY:
        ahead = {name: its[metric] for name, its in differences.items() if its and its[metric].sign > 0}
        if ahead:
            name, lead = max(ahead.items(), key=lambda entry: entry[1].value)
            sentences.append(
                f"On {heading(metric, k)}, {name} is ahead of {best} by {lead.value:.4f} ± {lead.margin:.4f}."
            )
    return sentences


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
