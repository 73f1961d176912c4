"""Which model wins, by paired differences on the same clicks."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np

from nextclick.simulator.scoring.intervals import FEWEST_SESSIONS, Estimate, Sample
from nextclick.simulator.scoring.long_sessions import LongSessions
from nextclick.simulator.scoring.metrics import ACCURACY, Metric, heading
from nextclick.simulator.scoring.ranks import rank_gains
from nextclick.simulator.wording import counted

Differences = dict[str, dict[str, Estimate]]
"""By model and then by metric: that model less the verdict's `reference`, which itself has none."""


class DaysAhead(msgspec.Struct, frozen=True, kw_only=True):
    """On how many days one model's lead over another held."""

    model: str
    rival: str
    ahead: int
    days: int
    """Those with enough sessions for an interval."""


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    metric: Metric
    best: str
    """The model with the highest figure, which may be luck."""
    winner: str | None
    """The best, if the run is complete and its lead over every other model is outside the 95% interval."""
    headline: str
    reasons: tuple[str, ...]
    long_sessions: LongSessions | None = None
    baseline: str | None = None
    """The model that the user chose to set the others against."""
    days: DaysAhead | None = None
    """None unless the run has two such days."""

    @property
    def reference(self) -> str:
        """The model that differences are from."""
        return self.baseline or self.best


class Circumstances(NamedTuple):
    """What qualifies a verdict, besides the ranks."""

    partial: bool = False
    repeats: np.ndarray | None = None  # bool, for each list: the session had clicked the target before
    session_id_of: Callable[[int], str] | None = str  # the user's id for a session; None if they come in groups
    baseline: str | None = None


class _NewTargetLead(NamedTuple):
    """The model that leads where the target is new to its session, when that is not the best overall."""

    model: str
    lead: Estimate  # over the best
    share: float  # of the lists that have such a target


_PLAIN = Circumstances()
_NEW_TARGETS = "targets that are new to their session"


def judge(
    sample: Sample, ranks: dict[str, np.ndarray], k: int, metric: Metric, circumstances: Circumstances = _PLAIN
) -> tuple[Verdict, Differences]:
    """The best must beat its closest rival, which more rivals only make harder. So among equal models a winner is
    named at most one time in twenty, with no correction for their number.
    """
    gains = rank_gains(k)
    best, *others = sorted(ranks, key=lambda name: -sample.total(gains[metric][ranks[name]]))
    differences = _differences_from(best, sample, {name: ranks[name] for name in (best, *others)}, k)
    close = [name for name in others if differences[name][metric].sign == 0]
    label = heading(metric, k)
    if not others:
        headline = f"{best} ran alone, so there is nothing to compare."
        reasons = []
    elif sample.n_sessions < FEWEST_SESSIONS:
        headline = "There are too few sessions to name a winner."
        reasons = [f"Lists were graded in {counted(sample.n_sessions, 'session')}; intervals need {FEWEST_SESSIONS}."]
    else:
        dissent = _dissent(best, differences, k)
        on_new = _lead_on_new_targets(sample, ranks, gains[metric], best, circumstances.repeats)
        headline = _headline(best, close, label, _reservation(dissent, on_new), circumstances.partial)
        reasons = [*(_lead(best, name, label, differences[name][metric]) for name in close or others[:1]), *dissent]
        if on_new:
            lead = _lead(on_new.model, best, label, on_new.lead)
            reasons.append(f"On the {on_new.share:.0%} of {_NEW_TARGETS}, {lead}")
    session_id_of = circumstances.session_id_of
    long_sessions = LongSessions.among(sample, session_id_of) if session_id_of else None
    if long_sessions:
        reasons += long_sessions.sentences()
    verdict = Verdict(
        metric=metric,
        best=best,
        winner=best if others and not close and not circumstances.partial else None,
        headline=headline,
        reasons=tuple(reasons),
        long_sessions=long_sessions,
        baseline=circumstances.baseline,
    )
    if verdict.reference != best:
        differences = _differences_from(verdict.reference, sample, ranks, k)
    return verdict, differences


def _differences_from(reference: str, sample: Sample, ranks: dict[str, np.ndarray], k: int) -> Differences:
    gains = rank_gains(k)
    return {reference: {}} | {
        name: {metric: sample.mean(gain[its_ranks] - gain[ranks[reference]]) for metric, gain in gains.items()}
        for name, its_ranks in ranks.items()
        if name != reference
    }


def _headline(best: str, close: list[str], label: str, reservation: str, partial: bool) -> str:
    if close:
        unclear = f"difference between {_listed([best, *close])} is unclear"
        if not partial:
            return f"The {unclear}."
        reservation = f", but the {unclear}"
    if partial:
        return f"The replay is unfinished: so far, {best} leads on {label}{reservation}."
    return f"{best} wins on {label}{reservation}."


def _reservation(dissent: list[str], on_new: _NewTargetLead | None) -> str:
    """The weightiest thing to be said against the best, as the end of a sentence."""
    if on_new and on_new.lead.sign:
        return f", but {on_new.model} leads on the {_NEW_TARGETS}"
    return ", but not on every metric" if dissent else ""


def _lead_on_new_targets(
    sample: Sample, ranks: dict[str, np.ndarray], gain: np.ndarray, best: str, repeats: np.ndarray | None
) -> _NewTargetLead | None:
    """A model can win by listing what the visitor has already seen, which helps nobody to find anything."""
    if repeats is None:
        return None
    new = np.flatnonzero(~repeats)
    on_new = sample.take(new)
    totals = {name: on_new.total(gain[its_ranks[new]]) for name, its_ranks in ranks.items()}
    leader = max(totals, key=totals.__getitem__)
    if totals[leader] == totals[best]:
        return None
    lead = on_new.mean(gain[ranks[leader][new]] - gain[ranks[best][new]])
    return None if lead.margin is None else _NewTargetLead(leader, lead, sample.total(~repeats) / sample.lengths.sum())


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
