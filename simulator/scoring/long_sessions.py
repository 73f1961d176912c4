"""Sessions so long that they sway a run's figures, as those of a crawler or a redirect loop do."""

from collections.abc import Callable

import msgspec
import numpy as np

from nextclick.simulator.scoring.intervals import Sample

# A session is too long when its graded lists reach all three of these.
FEWEST_LISTS = 20
_LEAST_SHARE = 0.01  # of all graded lists
_TIMES_THE_USUAL = 4

_USUAL_QUANTILE = 0.95


class LongSessions(msgspec.Struct, frozen=True, kw_only=True):
    count: int
    share: float
    """Of the graded lists, those in these sessions."""
    longest: str
    """The user's id for it."""
    longest_lists: int
    max_session_clicks: int
    """A value of that option which leaves these sessions out."""

    @classmethod
    def among(cls, sample: Sample, session_id_of: Callable[[int], str]) -> "LongSessions | None":
        lengths = sample.lengths
        if not len(lengths):
            return None
        usual = np.quantile(lengths, _USUAL_QUANTILE, method="lower")
        is_long = lengths >= max(FEWEST_LISTS, _LEAST_SHARE * lengths.sum(), _TIMES_THE_USUAL * usual)
        if not is_long.any():
            return None
        # A session has more clicks than graded lists. So the limit leaves the others room, and is below these.
        limit = min(_rounded_up(2 * int(lengths[~is_long].max())), int(lengths[is_long].min()))
        return cls(
            count=int(is_long.sum()),
            share=float(lengths[is_long].sum() / lengths.sum()),
            longest=session_id_of(int(sample.ids[lengths.argmax()])),
            longest_lists=int(lengths.max()),
            max_session_clicks=limit,
        )

    def sentences(self, anonymous: bool = False) -> list[str]:
        subject = "One session has" if self.count == 1 else f"{self.count} sessions have"
        return [
            f"{subject} {self.share:.1%} of the graded lists, which sways the figures and widens the intervals.",
            *([] if anonymous else [self.naming()]),
            f"If that is a crawler or a loop, leave it out with --max-session-clicks {self.max_session_clicks}.",
        ]

    def naming(self) -> str:
        """The one sentence that gives a session's id."""
        subject = "It" if self.count == 1 else "The longest"
        return f"{subject} is session {self.longest!r}, with {self.longest_lists:,} lists."


def _rounded_up(number: int) -> int:
    """To one significant digit."""
    unit = 10 ** (len(str(number)) - 1)
    return -(-number // unit) * unit
