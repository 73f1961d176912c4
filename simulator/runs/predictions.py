"""`predictions.parquet`: a row per graded list, in order of model and `seq`, written in bounded memory."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from nextclick.recommenders.interface import NO_ITEM
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.scoring.steps import Grades

PREDICTIONS_FILE = "predictions.parquet"
SCHEMA = pl.Schema(
    {
        "model": pl.String(),
        "seq": pl.Int64(),
        "session": pl.String(),
        "position": pl.Int32(),
        "time": pl.Datetime("ms", "UTC"),
        "target": pl.String(),
        "rank": pl.Int16(),
        "items": pl.List(pl.String()),
        "session_start": pl.Int64(),  # `seq` of the session's first click, which tells a visitor's sessions apart
        "repeat": pl.Boolean(),
        "target_clicks": pl.Int64(),  # before the cut
    }
)

FurtherColumns = Callable[[np.ndarray], list[pl.Series]]
"""Given the `seq` of some graded clicks, the columns that only some runs have: outcomes and groups."""

# A cell is one place in one list. Memory goes by cells, so long lists and many models make for fewer rows.
_CELLS_PER_PART = 1 << 20  # of one model, which are named and written together
_CELLS_HELD = 1 << 22
_ROWS_HELD = 1 << 16
_BATCHES_HELD = 1024


class PredictionWriter:
    """Takes grades in any order. They are spilled by range of `seq`, so that each range can be sorted alone."""

    def __init__(self, scratch: Path, models: list[str], k: int, vocabulary: Vocabulary) -> None:
        self._scratch = scratch
        self._models = models
        self._vocabulary = vocabulary
        self._seqs_per_part = _CELLS_PER_PART // k
        self._most_held = min(_ROWS_HELD, _CELLS_HELD // (k * len(models)))
        self._held: list[Grades] = []
        self._n_held = 0
        self._parts: dict[int, list[Path]] = {}

    def add(self, grades: Grades) -> None:
        if grades.size:
            self._held.append(grades)
            self._n_held += grades.size
        if self._n_held >= self._most_held or len(self._held) >= _BATCHES_HELD:
            self._spill()

    def write(self, path: Path, further: FurtherColumns) -> None:
        self._spill()
        schema = pl.Schema(SCHEMA | {column.name: column.dtype for column in further(np.zeros(0, np.int64))})
        register_io_source(lambda *_: self._tables(further), schema=schema).sink_parquet(
            path, compression="lz4", statistics=False, row_group_size=self._seqs_per_part
        )

    def _spill(self) -> None:
        if not self._held:
            return
        clicks, lists, ranks = (
            np.concatenate([getattr(grades, field) for grades in self._held]) for field in ("clicks", "lists", "ranks")
        )
        visitors = pl.Series("visitor", [visitor for grades in self._held for visitor in grades.sessions], pl.String)
        table = pl.DataFrame(clicks).with_columns(
            visitors,
            *(pl.Series(f"items{model}", lists[:, model]) for model in range(len(self._models))),
            *(pl.Series(f"rank{model}", ranks[:, model]) for model in range(len(self._models))),
            part=pl.col("seq") // self._seqs_per_part,
        )
        for (part,), rows in table.partition_by("part", as_dict=True).items():
            files = self._parts.setdefault(part, [])
            files.append(self._scratch / f"{part}-{len(files)}.arrow")
            rows.write_ipc(files[-1])
        self._held = []
        self._n_held = 0

    def _tables(self, further: FurtherColumns) -> Iterator[pl.DataFrame]:
        ids = pl.Series(self._vocabulary.ids, dtype=pl.String)
        history_clicks = np.append(self._vocabulary.history_clicks, 0)
        for model, name in enumerate(self._models):
            for _, files in sorted(self._parts.items()):
                rows = pl.scan_ipc(files, glob=False).select(
                    pl.exclude("^(items|rank)[0-9]+$"), items=f"items{model}", rank=f"rank{model}"
                )
                table = rows.sort("seq").collect()
                named = table.with_columns(
                    model=pl.lit(name),
                    session="visitor",
                    session_start="session",
                    time=pl.col("time").cast(SCHEMA["time"]),
                    target=ids.gather(table["target"]),
                    target_clicks=history_clicks.take(table["target"].to_numpy(), mode="clip"),
                    items=_named_lists(table["items"].to_numpy(), ids),
                )
                yield named.select(SCHEMA.names()).hstack(further(table["seq"].to_numpy()))


def _named_lists(lists: np.ndarray, ids: pl.Series) -> pl.Series:
    named = ids.gather(np.maximum(lists.ravel(), 0)).reshape(lists.shape).arr.to_list()
    lengths = (lists != NO_ITEM).sum(axis=1)
    return named if lengths.min() == lists.shape[1] else named.list.head(pl.lit(pl.Series(lengths)))
