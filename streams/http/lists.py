"""From what a request asks for to the engine's terms, and from the engine's lists to the user's own ids."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from itertools import groupby

from nextclick.recommenders.interface import NO_ITEM, Sessions
from nextclick.simulator.engine.engine import Engine
from nextclick.simulator.engine.list_rules import Wishes
from nextclick.streams.http.messages import Click, ItemList, Prefix

Query = Click | Prefix


class ListMaker:
    """It changes nothing in the engine."""

    def __init__(self, engine: Engine, item_numbers: dict[str, int]) -> None:
        """`item_numbers` is the mapping that the intake extends."""
        self._engine = engine
        self._item_numbers = item_numbers
        self._id_of = engine.item_ids.__getitem__
        self._columns = {None: 0} | {name: column for column, name in enumerate(engine.models)}

    def has_model(self, name: str | None) -> bool:
        return name in self._columns

    def wishes_of(self, queries: Sequence[Query], numbers: Mapping[str, int] | None = None) -> Wishes | None:
        """All lists of a batch are as long as the longest that is asked for. No list can hold an unknown item."""
        for query in queries:
            if query.k or query.exclude:
                break
        else:
            return None
        numbers = numbers or self._item_numbers
        k = max(self._engine.rules.k, *(query.k or 0 for query in queries))
        excluded = [[numbers[item] for item in map(str, query.exclude) if item in numbers] for query in queries]
        return Wishes.of(k, excluded)

    def named(self, lists: list[list[int]], query: Query) -> ItemList:
        """Of every model's list for a query, the one that it asks for."""
        return ItemList(list(map(self._id_of, self._chosen(lists, query))))

    def for_prefixes(self, prefixes: Sequence[Prefix], time: int) -> list[ItemList]:
        """A prefix with items that nobody has clicked is asked alone, since they are numbered for it only."""
        numbers = self._item_numbers
        ids = [self._ids_of(prefix) for prefix in prefixes]
        answers = {}
        familiar = []
        for place, items in enumerate(ids):
            if unseen := [item for item in dict.fromkeys(items) if item not in numbers]:
                answers[place] = self._with_unseen(prefixes[place], unseen, time)
            else:
                familiar.append(place)
        if familiar:
            asked = Sessions.of([[numbers[item] for item in ids[place]] for place in familiar], time)
            wishes = self.wishes_of([prefixes[place] for place in familiar])
            for place, lists in zip(familiar, self._engine.recommend(asked, wishes=wishes).tolist(), strict=True):
                answers[place] = self.named(lists, prefixes[place])
        return [answers[place] for place in range(len(prefixes))]

    def _ids_of(self, prefix: Prefix) -> list[str]:
        ids = [str(item) for item in prefix.items]
        return [item for item, _ in groupby(ids)] if self._engine.rules.collapse_repeats else ids

    def _with_unseen(self, prefix: Prefix, unseen: list[str], time: int) -> ItemList:
        ids = self._engine.item_ids
        borrowed = {item: number for number, item in enumerate(unseen, len(ids))}
        numbers = ChainMap(borrowed, self._item_numbers)
        asked = Sessions.of([[numbers[item] for item in self._ids_of(prefix)]], time)
        lists = self._engine.recommend(asked, unseen, self.wishes_of([prefix], numbers))[0].tolist()
        served = self._chosen(lists, prefix)
        return ItemList([ids[item] if item < len(ids) else unseen[item - len(ids)] for item in served])

    def _chosen(self, lists: list[list[int]], query: Query) -> list[int]:
        items = lists[self._columns[query.model]][: query.k or self._engine.rules.k]
        return items[: items.index(NO_ITEM)] if items[-1] == NO_ITEM else items
