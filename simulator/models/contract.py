"""The contract that every model must keep, as a test that anyone can run on their own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle

import msgspec
import numpy as np
import polars as pl

from nextclick.forks import refused_after_fork
from nextclick.recommenders.guard import Guarded
from nextclick.recommenders.interface import Config, Recommender, Sessions, Weights
from nextclick.recommenders.simple import SimpleRecommender
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.engine.catalogue import Catalogue
from nextclick.simulator.events.batch import CART, PURCHASE
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import DAY, MINUTE
from nextclick.simulator.models.fitting import Resources, context_for
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.scoring.graded_engine import GradedEngine

_RULES = Rules(k=10, tick=10 * MINUTE, fill="none", exclude="none")
_EQUAL_RANKS = 0.999  # trained weights are floats, whose sums depend a little on the batch


@refused_after_fork
def check_recommender(model: str | Callable[[], Recommender]) -> None:
    """Replays a small synthetic shop through a MODEL string, a class or a factory, in several ways.

    Raises AssertionError naming the property that does not hold, or ModelError if the model fails outright.
    """
    contract = Contract(model)
    for check in CHECKS:
        check(contract)


class Contract:
    """One fitted model's lists, and the means to replay it differently and compare."""

    def __init__(self, model: str | Callable[[], Recommender]) -> None:
        self.name = model if isinstance(model, str) else getattr(model, "__name__", "under test")
        self.build = _factory_of(model)
        log = synthetic_shop(clicks=6000, items=300, days=5, seed=7)
        log = replace(log, item_table=ItemTable.of(_item_rows(log, seed=0)), outcomes=_outcomes(log, seed=0))
        cut = int(log.times[-1]) - DAY
        self.split = Split(log, log.index_at(cut), cut, _RULES)
        engine = self.start(self.split)
        self.weights = engine.models[self.name].weights()
        self.lists = self.replay(self.split, engine)

    def start(self, split: Split, weights: Weights | None = None, threads: int = 1) -> GradedEngine:
        """Fits the model, or restores it if given weights."""
        known = split.history.as_update()
        catalogue = Catalogue(split.history)
        context = context_for(split.history, catalogue, Resources(threads, "cpu"), self.name)
        model = Guarded(self.name, self.build)
        if weights is None:
            model.fit(known, context)
        else:
            model.restore(known, weights, context)
        return GradedEngine(split.history, known, {self.name: model}, catalogue)

    def replay(
        self,
        split: Split,
        engine: GradedEngine | None = None,
        sizes: tuple[int, ...] = (500,),
        ask: np.ndarray | None = None,
    ) -> np.ndarray:
        """int32[asked, k]. `ask` masks the whole log."""
        engine = engine or self.start(split, self.weights)
        lists = []
        for size in cycle(sizes):
            start = engine.next_seq
            end = min(engine.next_seq + size, len(split.log))
            if start == end:
                break
            lists.append(engine.step(split.events(start, end), None if ask is None else ask[start:end]).lists[:, 0])
        return np.concatenate(lists)

    def require_equal(self, lists: np.ndarray, expected: np.ndarray, fault: str) -> None:
        equal = float((lists == expected).mean())
        if equal < (_EQUAL_RANKS if self.weights else 1):
            raise AssertionError(f"the model {self.name} {fault}: {1 - equal:.2%} of the places in its lists differ")


def _item_rows(log: Log, seed: int) -> pl.DataFrame:
    """Items that change their category, run out and come back, all through the log."""
    random = np.random.default_rng(seed)
    size = 10 * len(log.item_ids)
    rows = {
        "item": log.item_ids.gather(random.integers(0, len(log.item_ids), size)),
        "time": random.integers(log.times[0], log.times[-1], size),
        "available": random.random(size) > 0.1,
        "category": random.integers(0, 8, size),
    }
    return pl.DataFrame(rows)


def _outcomes(log: Log, seed: int) -> pl.DataFrame:
    """A cart or a purchase in the minutes after one click in ten."""
    random = np.random.default_rng(seed)
    size = len(log) // 10
    clicks = log.to_frame()[random.integers(0, len(log), size)]
    return clicks.with_columns(
        time=clicks["time"] + random.integers(0, 5 * MINUTE, size),
        kind=random.choice([CART, PURCHASE], size).astype(np.uint8),
    ).sort("time", maintain_order=True)


def _factory_of(model: str | Callable[[], Recommender]) -> Callable[[], Recommender]:
    """A class that has a `config_type` is given its defaults."""
    if isinstance(model, str):
        return ModelSpec.parse(model).build
    if isinstance(model, type) and issubclass(model, Recommender) and model.config_type is not Config:
        return partial(model, model.config_type())  # type: ignore[call-arg]
    return model


def lists_are_ranked(contract: Contract) -> None:
    if not (contract.lists >= 0).any():
        raise AssertionError(f"the model {contract.name} never lists an item")
    engine = contract.start(contract.split, contract.weights)
    engine.item_ids.append("never clicked before")
    new = len(engine.item_ids) - 1
    queries = Sessions.of([[0], [1, 2, 1], [new], [3, new], [new, 3], list(range(50)) * 10], contract.split.cut)
    items, scores = engine.models[contract.name].recommend(queries, 5)
    if ((scores[:, 1:] > scores[:, :-1]) & (items[:, 1:] >= 0)).any():
        raise AssertionError(f"the model {contract.name} does not put its best scores first")
    longer = engine.models[contract.name].recommend(queries, 40).items
    contract.require_equal(longer[:, :5], items, "changes the head of a list when asked for a longer one")


def no_leak(contract: Contract) -> None:
    """Changing the clicks, carts, purchases and item rows after a time changes no list made before it."""
    split = contract.split
    middle = split.first_seq + split.size // 2
    clicks = split.log.to_frame()
    other_items = clicks["item"].head(middle).extend(clicks["item"][middle:].shuffle(seed=0))
    is_later = pl.col("time") > split.log.times[middle - 1]
    item_rows = [_item_rows(split.log, seed=0).filter(~is_later), _item_rows(split.log, seed=1).filter(is_later)]
    outcomes = [_outcomes(split.log, seed=0).filter(~is_later), _outcomes(split.log, seed=1).filter(is_later)]
    log = Log.from_frame(clicks.with_columns(other_items))
    log = replace(log, item_table=ItemTable.of(pl.concat(item_rows)), outcomes=pl.concat(outcomes))
    changed = replace(split, log=log)
    lists = contract.replay(changed, contract.start(changed), sizes=(split.size,))[: split.size // 2]
    contract.require_equal(
        lists, contract.lists[: len(lists)], "depends on later clicks, outcomes or item rows, or on an unseeded draw"
    )


def incremental_equals_refit(contract: Contract) -> None:
    """A model that learned tick by tick answers as one restored at that boundary, with and without a horizon."""
    model = contract.build()
    if type(model).learn is Recommender.learn and not contract.weights:
        return  # it is fitted once, by design
    if contract.weights and type(model).learn is not Recommender.learn and not model.merges_ticks:
        return  # its weights go on learning, so all that it owes is the same lists from the same log
    for keep in (None,) if isinstance(model, SimpleRecommender) else (None, DAY):
        split = replace(contract.split, rules=msgspec.structs.replace(_RULES, keep=keep))
        boundary = split.cut + DAY // 2
        refit = replace(split, first_seq=split.log.index_at(boundary), cut=boundary)
        lists = contract.replay(split)[-refit.size :]
        contract.require_equal(lists, contract.replay(refit), "learns otherwise tick by tick than in one fit")


def same_answer_everywhere(contract: Contract) -> None:
    """Restoring, batch size, threads and sharding change no list."""
    split = contract.split
    expected = contract.lists
    contract.require_equal(contract.replay(split), expected, "answers otherwise once restored from its weights")
    contract.require_equal(contract.replay(split, sizes=(1, 1, 2, 31)), expected, "depends on the size of a batch")

    coarse = replace(split, rules=msgspec.structs.replace(_RULES, tick=DAY // 4))  # batches worth sharing out
    threaded = contract.replay(coarse, contract.start(coarse, contract.weights, threads=2))
    contract.require_equal(threaded, contract.replay(coarse), "depends on the number of threads")

    ask = (split.log.sessions % 3 == 0) & (np.arange(len(split.log)) % 5 != 0)
    sharded = contract.replay(split, ask=ask)
    contract.require_equal(sharded, expected[ask[split.first_seq :]], "depends on which other lists were asked for")


CHECKS = (lists_are_ranked, no_leak, incremental_equals_refit, same_answer_everywhere)
