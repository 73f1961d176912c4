"""The one way in for a click log."""

from pathlib import Path
from typing import TypeAlias

import polars as pl

from nextclick.simulator.logs.log import Log
from nextclick.simulator.logs.options import ReadOptions
from nextclick.simulator.times import HOUR

Source: TypeAlias = str | Path | pl.DataFrame | Log


def read_log(source: Source, options: ReadOptions = ReadOptions(), *, gap: int | None = HOUR) -> Log:  # noqa: B008
    if isinstance(source, Log):
        return source
    if isinstance(source, pl.DataFrame):
        table = source
    elif str(source).endswith(".parquet"):
        table = pl.read_parquet(source)
    else:
        table = pl.read_csv(source, separator="\t" if ".tsv" in str(source) else ",", infer_schema=False)
    session, item, time = table.columns[:3]
    times = table[options.time_col or time].cast(pl.Float64)
    if not (times > 1e11).any():
        times *= 1000
    sessions, items = table[options.session_col or session], table[options.item_col or item]
    return Log.from_frame(pl.DataFrame({"session": sessions, "item": items, "time": times.round().cast(pl.Int64)}))
