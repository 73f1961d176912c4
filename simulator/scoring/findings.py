"""All that is concluded from a set of graded lists, for a run's summary and for a report alike."""

from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from nextclick.simulator.protocol.groups import BY_DAY, VISITOR
from nextclick.simulator.scoring.breakdowns import Group, paired_groups
from nextclick.simulator.scoring.intervals import FEWEST_SESSIONS, Estimate, Sample
from nextclick.simulator.scoring.lift import lifts_by_model
from nextclick.simulator.scoring.metrics import Metric, heading
from nextclick.simulator.scoring.outcomes import ModelOutcomes, outcomes_by_model
from nextclick.simulator.scoring.paired import Pairing
from nextclick.simulator.scoring.verdict import Circumstances, DaysAhead, Differences, Verdict, judge


class Findings(NamedTuple):
    verdict: Verdict
    differences: Differences
    lifts: dict[str, dict[str, Estimate]]  # by model and then by metric
    outcomes: dict[str, ModelOutcomes]  # by model; empty if the log has none
    groups: list[Group]  # the paired breakdowns

    @classmethod
    def of(
        cls,
        targets: pl.DataFrame,
        sample: Sample,
        ranks: dict[str, np.ndarray],
        k: int,
        metric: Metric,
        circumstances: Circumstances,
    ) -> "Findings":
        """`targets` has a row for each of the sample's lists: its `time`, and any outcomes and groups."""
        verdict, differences = judge(sample, ranks, k, metric, circumstances)
        pairing = Pairing(ranks, k, verdict.reference, is_baseline=verdict.baseline is not None)
        groups = paired_groups(targets, sample, pairing)
        return cls(
            _with_lead_by_group(verdict, differences, groups, k),
            differences,
            lifts_by_model(sample, ranks, verdict.baseline, k),
            outcomes_by_model(targets, sample, pairing),
            groups,
        )


def _with_lead_by_group(verdict: Verdict, differences: Differences, groups: list[Group], k: int) -> Verdict:
    """Says where the lead held, between the reference and the best of the other models."""
    overall = {model: its[verdict.metric].value for model, its in differences.items() if its}
    challenger = max(overall, key=overall.__getitem__, default=None)
    if challenger is None or not overall[challenger]:
        return verdict
    sign = 1 if overall[challenger] > 0 else -1
    leader, rival = (challenger, verdict.reference)[::sign]
    label = heading(verdict.metric, k)
    leads = [(group, group.differences[challenger][verdict.metric]) for group in groups]

    reasons = list(verdict.reasons)
    daily = [lead for group, lead in leads if group.breakdown == BY_DAY and (group.sessions or 0) >= FEWEST_SESSIONS]
    days = None
    if len(daily) > 1:
        days = DaysAhead(model=leader, rival=rival, ahead=sum(lead.value * sign > 0 for lead in daily), days=len(daily))
        reasons.append(f"The lead of {leader} over {rival} in {label} held on {days.ahead} of {days.days} days.")
    for group, lead in leads:
        if group.breakdown == VISITOR and lead.sign == -sign:
            amount = f"{abs(lead.value):.4f} ± {lead.margin:.4f}"
            reasons.append(f"For {group.name} visitors, {rival} is ahead of {leader} by {amount} in {label}.")
    return msgspec.structs.replace(verdict, reasons=tuple(reasons), days=days)
