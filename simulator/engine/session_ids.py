"""Finds the latest click of each of the user's session ids."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress, count, repeat

import numpy as np

NO_CLICK = -1
_NUMBER = np.dtype(np.int64)
_UNKNOWN = 0  # the number of every id that has none; it never gets a click


class SessionIds:
    """Numbers the ids, so that a kernel can keep `last_clicks` up to date."""

    def __init__(self, ids: Sequence[str] = (), last_clicks: Sequence[int] | np.ndarray = ()) -> None:
        self.last_clicks = np.full(len(ids) + 1, NO_CLICK)
        """The `seq` of the latest click, by number."""
        self.last_clicks[1:] = last_clicks
        self._numbers = defaultdict(count(len(ids) + 1).__next__, zip(ids, count(1)))
        self._number_of = self._numbers.__getitem__

    @classmethod
    def of(cls, last_click_by_id: Mapping[str, int]) -> "SessionIds":
        return cls(list(last_click_by_id), list(last_click_by_id.values()))

    def __len__(self) -> int:
        return len(self._numbers)

    def as_dict(self) -> dict[str, int]:
        return dict(zip(self._numbers, self.last_clicks[1:].tolist(), strict=False))

    def reserve(self, n_new: int) -> None:
        if (missing := len(self) + 1 + n_new - len(self.last_clicks)) > 0:
            self.last_clicks = np.append(self.last_clicks, np.full(missing + len(self) // 4, NO_CLICK))

    def number(self, ids: list[str]) -> np.ndarray:
        """int64[n]. New ids take the next numbers, for which there must be room."""
        return np.fromiter(map(self._number_of, ids), _NUMBER, len(ids))  # no loop in the interpreter

    def last_click_of(self, session_id: str) -> int:
        return self.last_clicks.item(self._numbers.get(session_id, _UNKNOWN))

    def last_clicks_of(self, ids: list[str]) -> np.ndarray:
        return self.last_clicks[np.fromiter(map(self._numbers.get, ids, repeat(_UNKNOWN)), _NUMBER, len(ids))]

    def since(self, seq: int) -> "SessionIds":
        """Without the ids whose latest click is before this one."""
        last_clicks = self.last_clicks[1 : len(self) + 1]
        is_kept = last_clicks >= seq
        return SessionIds(list(compress(self._numbers, is_kept.tolist())), last_clicks[is_kept])
