"""The carts and purchases among a log's rows."""

import numpy as np
import polars as pl

from nextclick.simulator.events.numbering import stable_order
from nextclick.simulator.reading.duplicates import find_suspects
from nextclick.simulator.reading.labels import NULL_MARKERS, Labels, read_labels
from nextclick.simulator.reading.visitors import follow_split_sessions


def read_outcomes(
    frame: pl.DataFrame, kinds: np.ndarray, sessions: Labels, items: Labels, times: np.ndarray, is_split: bool
) -> pl.DataFrame:
    """`Log.outcomes`, from the rows whose kind is not VIEW. One that names no session or no item is left out.

    `is_split` says that some session ids were split by visitor.
    """
    rows = np.flatnonzero(kinds)
    rows = rows[stable_order(times[rows])]
    session_ids = sessions.texts.gather(sessions.numbers[rows])
    if is_split:
        session_ids = follow_split_sessions(session_ids, frame["visitor"].gather(rows), sessions.texts)
    outcomes = pl.DataFrame(
        {
            "session": session_ids,
            "item": items.texts.gather(items.numbers[rows]),
            "time": times[rows],
            "kind": kinds[rows],
            "price": prices_in(frame["price"].gather(rows)) if "price" in frame else np.full(len(rows), np.nan),
        }
    )
    if "basket" in frame:
        outcomes = _with_baskets(outcomes, frame.select("^basket.*$")[rows])
    outcomes = outcomes.filter(~pl.col("session").is_in(NULL_MARKERS), ~pl.col("item").is_in(NULL_MARKERS))
    return _without_copies(outcomes)


def _without_copies(outcomes: pl.DataFrame) -> pl.DataFrame:
    hashes = (outcomes[role].hash().to_numpy() for role in ("session", "item"))
    suspects = find_suspects(outcomes["time"].to_numpy(), *hashes)
    is_first = np.ones(len(outcomes), np.bool_)
    is_first[suspects] = outcomes.drop("price")[suspects].to_struct().is_first_distinct().to_numpy()
    return outcomes if is_first.all() else outcomes.filter(is_first)


def _with_baskets(outcomes: pl.DataFrame, baskets: pl.DataFrame) -> pl.DataFrame:
    """An order that lists its products becomes a row for each of them."""
    listed = outcomes.hstack(baskets).explode(baskets.columns, empty_as_null=True)
    products = read_labels(listed["basket"])
    prices = prices_in(listed["basket_price"]) if "basket_price" in listed else np.nan
    is_listed = pl.col("basket").is_not_null()
    return listed.with_columns(
        item=pl.when(is_listed).then(products.texts.gather(products.numbers)).otherwise("item"),
        price=pl.when(is_listed).then(prices).otherwise("price"),
    ).select(outcomes.columns)


def prices_in(column: pl.Series) -> pl.Series:
    """NaN for what is no price."""
    if column.dtype != pl.Float64:  # by way of text, a 32-bit 9.99 stays 9.99
        column = column.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False)
    prices = column.fill_null(np.nan)
    return prices.set(prices.is_infinite() | (prices < 0), np.nan)
