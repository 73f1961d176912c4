"""What became of each request of a workload."""

from collections import Counter

import numpy as np

TIMED_OUT = "timed out"
NO_LIST = "got no list of ids"


class Responses:
    def __init__(self, size: int) -> None:
        self.latencies = np.full(size, np.inf)
        """Seconds from the planned send time to the list; infinite for a request that got none."""
        self.lags = np.zeros(size)
        """The part of that which passed before the generator got round to the request."""
        self.ranks = np.zeros(size, np.int16)
        """The target's place in the list, from 1; 0 for a miss."""
        self.error_causes: Counter[str] = Counter()
        self.empty_lists = 0
        """Answers whose list held no item."""
        self.retried = 0
        """Requests that were sent again, as the target had closed their connection while it lay idle."""
        self.held_for_session = 0
        """Requests that were due before their session's previous click had been answered."""
        self.held_for_connection = 0
        """Requests that found every connection in use."""
