"""What the item table's categories say: which of them the visitor is looking at, and what is popular in each."""

import numpy as np

from nextclick.recommenders.hybrid.signals.shares import WHOLE
from nextclick.recommenders.interface import NO_ITEM, Context, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.ranking import item_key, item_of_key, select_largest, write_best
from nextclick.recommenders.kernels.updates import first_new_place
from nextclick.recommenders.ragged import grown

LEADERS = 48
"""How many of a category's items are proposed."""

_NO_CATEGORY = 0
_FIRST_CONTENDERS = 64
_MOST_CONTENDERS = 128
_UNBEATABLE = np.iinfo(np.int64).max
_CATEGORY = np.dtype(
    [
        ("clicks", np.int64),  # on its items
        ("bar", np.int64),  # the key of each of its items that is not a contender is below this
        ("n_contenders", np.int32),
        ("first", np.int32),  # its items form a chain from this one
        ("is_ranked", np.bool_),  # its leaders have been found since the last update
    ],
    align=True,
)
_MEMBER = np.dtype([("clicks", np.int64), ("category", np.int32), ("next", np.int32), ("previous", np.int32)])


class Categories:
    """An item has the category that it had at its latest learned click, and none if it has no such click.

    That depends on the clicks and the present table alone, and so is the same after a restart.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._table_version = context.item_table_version()
        self._numbers: dict[str | None, int] = {None: _NO_CATEGORY}
        self._members = np.zeros(0, _MEMBER)  # by item
        self._n_clicks = 0
        self._clicked_at = np.zeros(0, np.int64)  # by item, the time of its latest click
        self._categories = np.zeros(0, _CATEGORY)
        self._contenders = np.zeros((0, _MOST_CONTENDERS), np.int32)  # by category: the items that might lead it
        self._leaders = np.zeros((0, LEADERS), np.int32)
        self._totals = np.zeros(0, np.float32)  # scratch, by category; all zeros between calls
        self._latest = np.zeros(0, np.int64)  # scratch, by item; likewise
        self._keys = np.zeros(0, np.int64)  # scratch
        self._make_room(0)

    @property
    def is_empty(self) -> bool:
        return len(self._numbers) == 1

    def learn(self, update: Update, clicks: np.ndarray) -> None:
        """`clicks` has each item's count after the update."""
        self._make_room(update.n_items)
        items, times = _latest_clicks(*update.sessions, update.first_new, self._latest)
        self._clicked_at[items] = times
        self._look_up(items)
        self._n_clicks += _recount(items, clicks, self._members, self._categories)
        if update.forgotten.size:
            # Contiguous as above, or a running server would stop to compile `_recount` again.
            items = np.ascontiguousarray(update.forgotten.packed().clicks["item"])
            self._n_clicks += _recount(items, clicks, self._members, self._categories)
            items = items[clicks[items] == 0]
            _move(items, np.full(len(items), _NO_CATEGORY, np.int32), self._members, self._categories)

    def follow_table(self, clicks: np.ndarray) -> None:
        """Looks every clicked item up again, if the item table has been replaced."""
        version = self._context.item_table_version()
        if version != self._table_version:
            self._table_version = version
            self._look_up(np.flatnonzero(clicks).astype(np.int32))

    def of(self, items: np.ndarray) -> np.ndarray:
        """The number of each item's category, in the shape of `items`. NO_ITEM stays as it is."""
        numbers = items.flatten()
        _to_categories(numbers, self._members)
        return numbers.reshape(items.shape)

    def of_last_clicks(self, queries: Sessions) -> np.ndarray:
        """int32[n]. The table is asked about an item that is not learned yet, since nothing else is known of it."""
        clicks = queries.last_clicks
        numbers = self.of(clicks["item"])
        if not self.is_empty:
            item_ids = self._context.item_ids
            for row in np.flatnonzero((numbers == _NO_CATEGORY) & (clicks["item"] < len(item_ids))).tolist():
                name = self._context.category_of(item_ids[clicks["item"].item(row)], clicks["time"].item(row))
                numbers[row] = self._numbers.get(name, _NO_CATEGORY)
        return numbers

    def leaders(self, numbers: np.ndarray, recent_clicks: np.ndarray, clicks: np.ndarray) -> np.ndarray:
        """int32[n, LEADERS]: the items of each category, by their recent clicks and then by all of them."""
        held = (self._members, self._categories, self._contenders, self._leaders)
        return _leaders_of(numbers, *held, recent_clicks, clicks, self._keys)

    def write_shares(
        self, numbers: np.ndarray, weights: np.ndarray, candidates: np.ndarray, shares: np.ndarray
    ) -> None:
        """Writes, for each candidate, the share of its query's `weights` that has its category's number."""
        _write_shares(numbers, weights, candidates, self._members, self._totals, shares)

    def most_telling(self, numbers: np.ndarray) -> np.ndarray:
        """int32[n]: the category that most sets each row apart from all clicks, such as a reader's home town."""
        telling = np.full(len(numbers), _NO_CATEGORY, np.int32)
        _write_most_telling(numbers, self._categories, self._n_clicks, self._totals, telling)
        return telling

    def write_popularity(self, candidates: np.ndarray, shares: np.ndarray) -> None:
        """Writes, for each candidate, its category's share of all clicks."""
        _write_popularity(candidates, self._members, self._categories, self._n_clicks, shares)

    def _look_up(self, items: np.ndarray) -> None:
        item_ids = self._context.item_ids
        clicked = zip(items.tolist(), self._clicked_at[items].tolist(), strict=True)
        names = [self._context.category_of(item_ids[item], time) for item, time in clicked]
        numbers = np.array([self._numbers.setdefault(name, len(self._numbers)) for name in names], np.int32)
        self._make_room(0)  # for new categories
        _move(items, numbers, self._members, self._categories)
        _enter(items, numbers, self._categories, self._contenders)
        self._categories["is_ranked"] = False

    def _make_room(self, n_items: int) -> None:
        self._clicked_at = grown(self._clicked_at, n_items)
        self._members = grown(self._members, n_items + 1)
        self._latest = grown(self._latest, n_items)
        self._keys = grown(self._keys, n_items)
        n_before = len(self._categories)
        self._categories = grown(self._categories, len(self._numbers))
        self._categories["first"][n_before:] = NO_ITEM
        self._contenders = grown(self._contenders, len(self._numbers))
        self._leaders = grown(self._leaders, len(self._numbers))
        self._totals = grown(self._totals, len(self._numbers) + 1)  # the last place is NO_ITEM's


@kernel
def _latest_clicks(
    clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_new: int, latest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The items that have new clicks, and the time of each one's latest. `latest` is all zeros before and after."""
    items = []
    for session in range(len(starts)):
        for at in range(first_new_place(clicks, starts[session], ends[session], first_new), ends[session]):
            item = clicks[at]["item"]
            if not latest[item]:
                items.append(item)
            if not latest[item] or clicks[at]["time"] > clicks[latest[item] - 1]["time"]:
                latest[item] = at + 1
    times = np.empty(len(items), np.int64)
    for place, item in enumerate(items):
        times[place] = clicks[latest[item] - 1]["time"]
        latest[item] = 0
    return np.array(items, np.int32), times


@hot_kernel
def _recount(items: np.ndarray, clicks: np.ndarray, members: np.ndarray, categories: np.ndarray) -> int:
    """Brings these items' clicks, and their categories', up to date. Returns the change in their sum."""
    total = 0
    for item in items:
        change = clicks[item] - members[item]["clicks"]
        members[item]["clicks"] += change
        categories[members[item]["category"]]["clicks"] += change
        total += change
    return total


@hot_kernel
def _move(items: np.ndarray, numbers: np.ndarray, members: np.ndarray, categories: np.ndarray) -> None:
    """Takes each item out of its category's chain, and puts it first in that of the number beside it."""
    for place, item in enumerate(items):
        member = members[item]
        if member["category"] == numbers[place]:
            continue
        categories[member["category"]]["clicks"] -= member["clicks"]
        categories[numbers[place]]["clicks"] += member["clicks"]
        if member["category"] != _NO_CATEGORY:
            categories[member["category"]]["bar"] = _UNBEATABLE  # the item may be among its contenders
            if member["next"] != NO_ITEM:
                members[member["next"]]["previous"] = member["previous"]
            if member["previous"] != NO_ITEM:
                members[member["previous"]]["next"] = member["next"]
            else:
                categories[member["category"]]["first"] = member["next"]
        member["category"] = numbers[place]
        if member["category"] != _NO_CATEGORY:
            member["previous"] = NO_ITEM
            member["next"] = categories[member["category"]]["first"]
            if member["next"] != NO_ITEM:
                members[member["next"]]["previous"] = item
            categories[member["category"]]["first"] = item


@hot_kernel
def _category_of(members: np.ndarray, item: int) -> int:
    return members[item]["category"] if 0 <= item < len(members) else _NO_CATEGORY


@hot_kernel
def _to_categories(items: np.ndarray, members: np.ndarray) -> None:
    for place, item in enumerate(items):
        if item != NO_ITEM:
            items[place] = _category_of(members, item)


@hot_kernel
def _enter(items: np.ndarray, numbers: np.ndarray, categories: np.ndarray, contenders: np.ndarray) -> None:
    """Makes each item a contender in its category. An item's key can rise only when it is clicked."""
    for place, item in enumerate(items):
        number = numbers[place]
        category = categories[number]
        at = 0
        while at < category["n_contenders"] and contenders[number, at] != item:
            at += 1
        if at == _MOST_CONTENDERS:
            category["bar"] = _UNBEATABLE
        elif at == category["n_contenders"]:
            contenders[number, at] = item
            category["n_contenders"] += 1


@hot_kernel
def _key_of(item: int, recent_clicks: np.ndarray, clicks: np.ndarray) -> int:
    return item_key(recent_clicks[item] + clicks[item] / (clicks[item] + 16), item)


@kernel
def _leaders_of(
    numbers: np.ndarray,
    members: np.ndarray,
    categories: np.ndarray,
    contenders: np.ndarray,
    leaders: np.ndarray,
    recent_clicks: np.ndarray,
    clicks: np.ndarray,
    keys: np.ndarray,
) -> np.ndarray:
    """A category is ranked when it is first asked about after an update.

    Its contenders are enough for that, while enough of them clear its bar. Otherwise they are chosen again.
    """
    listed = np.full((len(numbers), LEADERS), NO_ITEM, np.int32)
    scores = np.empty(LEADERS, np.float32)
    for query, number in enumerate(numbers):
        if number == _NO_CATEGORY:
            continue
        category = categories[number]
        if not category["is_ranked"]:
            n = 0
            for item in contenders[number, : category["n_contenders"]]:
                keys[n] = _key_of(item, recent_clicks, clicks)
                n += keys[n] >= category["bar"]
            if category["bar"] and n < LEADERS:
                n = _choose_contenders(number, members, categories, contenders, recent_clicks, clicks, keys)
            leaders[number, :] = NO_ITEM
            write_best(keys[:n], leaders[number], scores)
            category["is_ranked"] = True
        for place in range(LEADERS):
            listed[query, place] = leaders[number, place]
    return listed


@kernel
def _choose_contenders(
    number: int,
    members: np.ndarray,
    categories: np.ndarray,
    contenders: np.ndarray,
    recent_clicks: np.ndarray,
    clicks: np.ndarray,
    keys: np.ndarray,
) -> int:
    """Takes the best of all the category's items. Leaves their keys first in `keys`, and returns their number."""
    category = categories[number]
    n_members = 0
    member = category["first"]
    while member != NO_ITEM:
        keys[n_members] = _key_of(member, recent_clicks, clicks)
        member = members[member]["next"]
        n_members += 1
    n = select_largest(keys[:n_members], _FIRST_CONTENDERS)
    for place in range(n):
        contenders[number, place] = item_of_key(keys[place])
    category["n_contenders"] = n
    category["bar"] = keys[:n].min() if n < n_members else 0
    return n


@hot_kernel
def _write_shares(
    numbers: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    members: np.ndarray,
    totals: np.ndarray,
    shares: np.ndarray,
) -> None:
    for query in range(len(candidates)):
        total = 0.0
        for place, number in enumerate(numbers[query]):
            totals[number] += weights[query, place]
            total += weights[query, place] * (number != NO_ITEM)
        totals[_NO_CATEGORY] = 0
        scale = np.float32(WHOLE / total if total else 0)
        for column in range(candidates.shape[1]):
            shares[query, column] = totals[_category_of(members, candidates[query, column])] * scale
        for number in numbers[query]:
            totals[number] = 0


@hot_kernel
def _write_popularity(
    candidates: np.ndarray, members: np.ndarray, categories: np.ndarray, n_clicks: int, shares: np.ndarray
) -> None:
    scale = WHOLE / max(1, n_clicks)
    for query in range(len(candidates)):
        for column in range(candidates.shape[1]):
            number = _category_of(members, candidates[query, column])
            shares[query, column] = categories[number]["clicks"] * scale * (number != _NO_CATEGORY)


@hot_kernel
def _write_most_telling(
    numbers: np.ndarray, categories: np.ndarray, n_clicks: int, counts: np.ndarray, telling: np.ndarray
) -> None:
    """A category with n clicks in the row, where chance would give it m, scores n * log(n / m)."""
    for query in range(len(numbers)):
        length = 0
        for number in numbers[query]:
            counts[number] += 1
            length += number != NO_ITEM
        best = 0.0
        for number in numbers[query]:
            if number > _NO_CATEGORY and counts[number]:
                score = counts[number] * np.log(counts[number] * n_clicks / (length * categories[number]["clicks"]))
                if score > best:
                    best = score
                    telling[query] = number
            counts[number] = 0
