import numpy as np
import polars as pl

from nextclick.simulator.events.item_table import ItemTable

TABLE = ItemTable.of(
    pl.DataFrame(
        [("pot", 20, None, 12.0), ("pot", 10, True, 10.0), ("pot", 30, False, None), ("cup", None, None, 3.0)],
        ["item", "time", "available", "price"],
        orient="row",
    ),
    "items.csv",
)


def test_a_row_holds_from_its_time_on_and_an_empty_cell_changes_nothing():
    prices = TABLE.prices_at(["pot", "pot", "pot", "pot", "cup", "tea"], np.array([35, 9, 10, 19, 0, 50]))
    np.testing.assert_array_equal(prices, [12, np.nan, 10, 10, 3, np.nan])
    assert TABLE.at("available", ["pot"] * 3, [9, 29, 30]).to_list() == [None, True, False]


def test_a_table_survives_encoding():
    decoded = ItemTable.decoded(TABLE.encoded())
    assert decoded.rows.equals(TABLE.rows)
    assert decoded.card == TABLE.card
    assert decoded.card.describe() == "items.csv (2 items, 1 of them unavailable at some time)"
    assert ItemTable.of(TABLE.rows.head(3)).card.digest != TABLE.card.digest
