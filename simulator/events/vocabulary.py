"""Items are numbers inside, and the user's ids outside."""

import numpy as np

from nextclick.simulator.events.log import Log

_TAIL_SHARE = 0.8


class Vocabulary:
    """The items so far: the user's ids, and the clicks that each had before the cut."""

    def __init__(self, ids: list[str], history_clicks: np.ndarray, skipped_clicks: int = 0) -> None:
        self.ids = ids
        """Whoever feeds the run extends this before it reports a step that holds new items."""
        self.history_clicks = history_clicks
        """int64, one per item in the history."""
        self.skipped_clicks = skipped_clicks
        """How many of those were only counted. The run's own `seq` leaves them out, and a stored one does not."""

    @property
    def tail_clicks(self) -> int:
        """Four fifths of the history's items have no more clicks than this."""
        return int(np.quantile(self.history_clicks, _TAIL_SHARE))

    @classmethod
    def of(cls, history: Log, ids: list[str]) -> "Vocabulary":
        clicks = history.clicks_by_item()
        return cls(ids, clicks, int(clicks.sum()) - len(history))
