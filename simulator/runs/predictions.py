"""`predictions.parquet`: a row per graded list, in order of model and `seq`, written in bounded memory."""

from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import chain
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

_SPILLED = ("seq", "time", "session", "position", "target", "repeat")  # the fields of a grade that the file needs

# A cell is one place in one list. Memory goes by cells, so long lists and many models make for fewer rows.
_CELLS_PER_PART = 1 << 20  # of one model, which are named and written together
_CELLS_HELD = 1 << 22
_ROWS_HELD = 1 << 16
_BATCHES_HELD = 1024
_CELLS_PER_DICTIONARY_ENTRY = 8  # at least, for a dictionary to pay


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
        self._n_cells = 0  # of one model
        self._parts: dict[int, list[Path]] = {}

    def add(self, grades: Grades) -> None:
        if grades.size:
            self._held.append(grades)
            self._n_held += grades.size
            self._n_cells += grades.lists[:, 0].size
        if self._n_held >= self._most_held or len(self._held) >= _BATCHES_HELD:
            self._spill()

    def write(self, path: Path, further: FurtherColumns) -> None:
        self._spill()
        schema = pl.Schema(SCHEMA | {column.name: column.dtype for column in further(np.zeros(0, np.int64))})
        ids = self._item_ids()
        as_written = pl.Schema(schema | {"target": ids.dtype, "items": pl.List(ids.dtype)})
        register_io_source(lambda *_: self._tables(ids, further), schema=as_written).sink_parquet(
            path, compression="lz4", statistics=False, row_group_size=self._seqs_per_part, metadata=_declaring(schema)
        )

    def _item_ids(self) -> pl.Series:
        """As an enum where that pays. Polars writes one as a dictionary of all its texts, once in every part.

        That takes a third of the time and half of the space of writing each cell's text.
        """
        ids = pl.Series(self._vocabulary.ids, dtype=pl.String)
        pays = len(ids) * _CELLS_PER_DICTIONARY_ENTRY <= min(self._n_cells, _CELLS_PER_PART)
        return ids.cast(pl.Enum(ids)) if pays else ids

    def _spill(self) -> None:
        if not self._held:
            return
        table = self._held_table()
        parts = table["seq"].to_numpy() // self._seqs_per_part
        for part, start, size in zip(*np.unique(parts, return_index=True, return_counts=True), strict=True):
            files = self._parts.setdefault(int(part), [])
            files.append(self._scratch / f"{part}-{len(files)}.arrow")
            table.slice(start, size).write_ipc(files[-1])
        self._held = []
        self._n_held = 0

    def _held_table(self) -> pl.DataFrame:
        """In order of `seq`."""
        held = self._held
        columns = {name: np.concatenate([grades.clicks[name] for grades in held]) for name in _SPILLED}
        for model in range(len(self._models)):
            columns[f"items{model}"] = np.concatenate([grades.lists[:, model] for grades in held])
            columns[f"rank{model}"] = np.concatenate([grades.ranks[:, model] for grades in held])
        session_ids = list(chain.from_iterable(grades.sessions for grades in held))
        return by_seq(pl.DataFrame(columns).with_columns(pl.Series("session_id", session_ids, pl.String)))

    def _tables(self, ids: pl.Series, further: FurtherColumns) -> Iterator[pl.DataFrame]:
        history_clicks = np.append(self._vocabulary.history_clicks, 0)
        for model, name in enumerate(self._models):
            columns = [*_SPILLED, "session_id", f"items{model}", f"rank{model}"]
            for _, files in sorted(self._parts.items()):
                table = by_seq(pl.scan_ipc(files, glob=False).select(columns).collect())
                named = table.with_columns(
                    model=pl.lit(name),
                    session="session_id",
                    seq=pl.col("seq") + self._vocabulary.skipped_clicks,
                    session_start=pl.col("session") + self._vocabulary.skipped_clicks,
                    time=pl.col("time").cast(SCHEMA["time"]),
                    target=ids.gather(table["target"]),
                    target_clicks=history_clicks.take(table["target"].to_numpy(), mode="clip"),
                    rank=f"rank{model}",
                    items=_named_lists(table[f"items{model}"].to_numpy(), ids),
                )
                yield named.select(SCHEMA.names()).hstack(further(table["seq"].to_numpy()))


def by_seq(table: pl.DataFrame) -> pl.DataFrame:
    """Grades are mostly in order already, and `sort` would copy them all the same."""
    return table if table["seq"].is_sorted() else table.sort("seq")


def _declaring(schema: pl.Schema) -> dict[str, str]:
    """The metadata by which readers give a file's columns these types. Parquet itself stores an enum as text."""
    empty = BytesIO()
    schema.to_frame().write_parquet(empty)
    return pl.read_parquet_metadata(BytesIO(empty.getvalue()))


def _named_lists(lists: np.ndarray, ids: pl.Series) -> pl.Series:
    is_listed = lists != NO_ITEM
    named = ids.gather(np.maximum(lists.ravel(), 0).view(np.uint32)).reshape(lists.shape).arr.to_list()
    return named if is_listed.all() else named.list.head(pl.lit(pl.Series(is_listed.sum(axis=1))))
