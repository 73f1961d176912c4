"""A log whose ids are markup and formulas."""

import polars as pl

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"


def with_hostile_ids(log):
    """The two items most clicked at the end of the log become SCRIPT and FORMULA, and every session id has markup."""
    clicks = log.to_frame()
    top = clicks["item"].tail(1000).value_counts().sort("count", "item", descending=True)["item"][:2]
    return clicks.with_columns(pl.col("item").replace(top, [SCRIPT, FORMULA]), session=SCRIPT + pl.col("session"))
