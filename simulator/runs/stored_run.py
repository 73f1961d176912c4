"""Reads a run folder back, without its lists, and checks that its files belong together."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.protocol.groups import is_group_column
from nextclick.simulator.runs.predictions import PREDICTIONS_FILE, SCHEMA, by_seq
from nextclick.simulator.runs.summary import SUMMARY_FILE, Summary
from nextclick.simulator.scoring.outcomes import OUTCOME_COLUMNS
from nextclick.simulator.scoring.ranks import rank_gains
from nextclick.simulator.stored import READ_ERRORS, cause_of

# Stored digests are of these columns, in this order, and then of any further ones.
_TARGET_COLUMNS = ("seq", "session", "session_start", "position", "time", "target", "repeat", "target_clicks")


class StoredGrades(NamedTuple):
    """A row per graded click, in order of `seq`."""

    targets: pl.DataFrame  # the columns of `predictions.parquet` that all models share
    ranks: dict[str, np.ndarray]  # int16, by model

    @classmethod
    def read(cls, path: Path, models: Sequence[str]) -> "StoredGrades":
        """The file's rows may be in any order. Raises ValueError unless each model has one for each click."""
        table = pl.scan_parquet(path, glob=False)
        further = [pl.col(name).cast(dtype) for name, dtype in _further_columns(table).items()]
        targets = by_seq(_collected(table.filter(pl.col("model") == models[0]), _TARGET_COLUMNS, *further))
        rows = _collected(table, ("seq", "rank"), pl.col("model").cast(pl.Enum(models)).to_physical())
        ranks = {}
        for number, name in enumerate(models):
            its_rows = by_seq(rows.filter(model=number))
            if not its_rows["seq"].equals(targets["seq"]):
                raise ValueError("its models were not graded on the same clicks")
            ranks[name] = its_rows["rank"].to_numpy()
        return cls(targets, ranks)

    @property
    def seqs(self) -> np.ndarray:
        return self.targets["seq"].to_numpy()

    @property
    def further(self) -> pl.DataFrame:
        """The columns that only some runs have: outcomes and groups."""
        return self.targets.drop(_TARGET_COLUMNS)

    def rows_of(self, seqs: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.seqs, seqs)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for column in self.targets:
            if column.dtype == pl.String:
                digest.update(column.str.join("\0").item().encode())
            else:
                digest.update(column.to_physical().fill_null(strategy="zero").to_numpy().tobytes())
        for ranks in self.ranks.values():
            digest.update(ranks.tobytes())
        return digest.hexdigest()


class StoredRun(NamedTuple):
    name: str
    summary: Summary
    grades: StoredGrades

    @classmethod
    def read(cls, folder: Path, name: str) -> "StoredRun":
        summary = Summary.read(folder)
        damaged = f"the run {folder} is damaged"
        if not summary.models:
            raise InputError(f"{damaged}: {SUMMARY_FILE} has no models")
        try:
            grades = StoredGrades.read(folder / PREDICTIONS_FILE, list(summary.models))
        except (*READ_ERRORS, ValueError) as error:
            raise InputError(f"{damaged}: cannot read {PREDICTIONS_FILE}: {cause_of(error)}") from error
        if not _gives_the_figures(grades, summary) or summary.predictions_digest not in (None, grades.digest()):
            raise InputError(f"{damaged}: {PREDICTIONS_FILE} does not hold the lists that {SUMMARY_FILE} counts")
        return cls(name, summary, grades)


def _further_columns(table: pl.LazyFrame) -> dict[str, pl.DataType]:
    names = table.collect_schema().names()
    groups: dict[str, pl.DataType] = {name: pl.String() for name in names if is_group_column(name)}
    return {**OUTCOME_COLUMNS, **groups} if "purchased" in names else groups


def _collected(table: pl.LazyFrame, names: Sequence[str], *others: pl.Expr) -> pl.DataFrame:
    """Another program may have saved the file again, with wider types."""
    rows = table.select(*(pl.col(name).cast(SCHEMA[name]) for name in names), *others).collect(engine="streaming")
    if any(column.has_nulls() for column in rows if column.name != "price"):
        raise ValueError("it has empty cells")
    return rows


def _gives_the_figures(grades: StoredGrades, summary: Summary) -> bool:
    for name, model in summary.models.items():
        ranks = grades.ranks[name]
        if len(ranks) != model.predictions or np.any((ranks < 0) | (ranks > summary.k)):
            return False
        counts = np.bincount(ranks, minlength=summary.k + 1)
        for metric, gain in rank_gains(summary.k).items():
            if not math.isclose(counts @ gain, getattr(model, metric) * model.predictions):
                return False
    return True
