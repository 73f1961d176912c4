import numpy as np
import polars as pl
import pytest

from nextclick.simulator.events.numbering import IdNumbering, stable_order


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_ids_keep_their_numbers_as_the_table_grows(dtype):
    ids = pl.Series(np.random.default_rng(0).integers(0, 1_000_000, 700_000) << 20).cast(dtype).scatter(5, None)
    numbering = IdNumbering()
    numbers, new = zip(
        *(numbering.add(ids.slice(start, 100_000)) for start in range(0, len(ids), 100_000)), strict=True
    )
    distinct = pl.concat(new)
    assert distinct.equals(ids.unique(maintain_order=True))
    assert distinct.gather(np.concatenate(numbers)).equals(ids)


@pytest.mark.parametrize("bits", [3, 54, 55])
def test_keys_are_ordered_stably_however_wide_they_are(bits):
    keys = np.random.default_rng(0).choice([0, 1, 2 ** (bits - 1), 2**bits - 1], 1000) - 5
    assert stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()
