"""Tables whose columns have types: Parquet files, and Polars and pandas frames."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.log import BY
from nextclick.simulator.reading.tables.table import BROKEN, FIRST_ROWS, PLACE, POSITION, SourceTable, pieces_of

if TYPE_CHECKING:
    import pandas as pd


class FrameTable(SourceTable):
    unit = "row"

    def __init__(self, frame: pl.LazyFrame, format: str, length: int = 0) -> None:
        """`length` is given where it is known without running a query."""
        self._length = length
        self.format = format
        self._frame = frame
        self.names = [*_fields_of(frame), *self._parameter_names()]

    def _parameter_names(self) -> Iterator[str]:
        for name, dtype in self._frame.collect_schema().items():
            if _holds_parameters(dtype):
                keys = pl.selectors.by_name(name).as_expr().list.eval(pl.element().struct["key"]).explode()
                found = self._frame.head(FIRST_ROWS).select(keys.drop_nulls().unique(maintain_order=True)).collect()
                yield from (f"{name}.{key}" for key in found.to_series() if key not in ("key", "value"))

    def first_values(self) -> dict[str, set[str]]:
        texts = self._frame.select(pl.selectors.string(include_categorical=True) | pl.selectors.enum())
        return {column.name: set(column.drop_nulls()) for column in texts.head(FIRST_ROWS).collect()}

    def estimate_length(self) -> int:
        return self._length

    def pieces(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        rows = self._frame.with_row_index(PLACE, 1).with_columns(pl.lit(False).alias(BROKEN))
        picked = pick_columns(rows, columns)
        for piece in pieces_of(picked, are_long=any(dtype.is_nested() for dtype in picked.collect_schema().dtypes())):
            yield expand_lists(piece, columns)


class PandasTable(SourceTable):
    """Converts only the columns that are used, and does without pyarrow."""

    format = "pandas frame"
    unit = "row"

    def __init__(self, frame: "pd.DataFrame") -> None:
        indexes = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self._frame = frame.reset_index(indexes) if indexes else frame
        self.names = [str(name) for name in self._frame.columns]

    def first_values(self) -> dict[str, set[str]]:
        columns = self._frame.head(FIRST_ROWS).items()
        return {str(name): {value for value in column if isinstance(value, str)} for name, column in columns}

    def estimate_length(self) -> int:
        return len(self._frame)

    def pieces(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        used = {name: _from_pandas(self._frame.iloc[:, self.names.index(name)]) for name in columns.values()}
        return FrameTable(pl.LazyFrame(used), self.format).pieces(columns)


def pick_columns(rows: pl.LazyFrame, columns: Mapping[str, str]) -> pl.LazyFrame:
    """`PLACE`, `BROKEN`, and for each key the column that it names, from rows that may be nested."""
    fields = _fields_of(rows)
    values = {role: fields[name] if name in fields else _parameter(rows, name) for role, name in columns.items()}
    return rows.select(PLACE, BROKEN, **values)


def expand_lists(picked: pl.DataFrame, columns: Mapping[str, str]) -> pl.DataFrame:
    """A piece, from rows that `pick_columns` gave."""
    if "visitor" in picked and picked["visitor"].dtype.is_nested() and not picked["time"].dtype.is_nested():
        picked = picked.drop("visitor")  # a list of users would multiply the clicks
    while lists := [role for role in picked.columns if _is_list(picked[role]) and not role.startswith("basket")]:
        if "price" in lists and not _runs_beside_items(picked["price"], picked["item"]):
            picked = picked.drop("price")
        elif stray := [role for role in lists if role.startswith(BY) and not {"item", "time"} & set(lists)]:
            raise InputError(f"--by {columns[stray[0]]!r} holds a list for each click: name a column with one value")
        else:
            picked = _expand(picked, lists)
    return picked


def _is_list(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.List | pl.Array)


def _runs_beside_items(prices: pl.Series, items: pl.Series) -> bool:
    """Any other list of prices must neither multiply the clicks nor have the log refused."""
    return prices.dtype == pl.List and items.dtype == pl.List and prices.list.len().equals(items.list.len())


def _expand(rows: pl.DataFrame, lists: list[str]) -> pl.DataFrame:
    """A row for each element of these lists, which run side by side. An empty list of items is a row with no item."""
    rows = rows.with_columns(pl.col(role).arr.to_list() for role in lists if rows[role].dtype == pl.Array)
    lengths = [pl.col(role).list.len() for role in lists]
    uneven = rows.filter(pl.any_horizontal(length.ne_missing(lengths[0]) for length in lengths))
    if len(uneven):
        raise InputError(
            f"its lists of {' and '.join(f'{role}s' for role in lists)} differ in length at row {uneven[PLACE][0]}"
        )
    if "time" in lists:
        return rows.filter(lengths[0].ne_missing(0)).explode(lists)
    return rows.with_columns(pl.int_ranges(lengths[0]).alias(POSITION)).explode(*lists, POSITION, empty_as_null=True)


def _holds_parameters(dtype: Any) -> bool:
    """Whether this is a list of keys and values, such as GA4's `event_params`. Each key is a column."""
    fields = dtype.inner.to_schema() if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct) else {}
    return fields.keys() == {"key", "value"} and fields["key"] == pl.String


def _parameter(rows: pl.LazyFrame, name: str) -> pl.Expr:
    """The value under one key, as text. A value may have a field for each type, of which one is set."""
    column, _, key = name.partition(".")
    records = pl.selectors.by_name(column).as_expr()
    record = records.list.filter(pl.element().struct["key"] == key).list.first()
    record_type: Any = rows.collect_schema()[column]
    values = _fields("value", record.struct["value"], record_type.inner.to_schema()["value"])
    return pl.coalesce(value.cast(pl.String) for _, value in values)


def _fields_of(frame: pl.LazyFrame) -> dict[str, pl.Expr]:
    """How to select each column, with `a.b` for the field b of an object a, or of each object in a list a."""
    schema = frame.collect_schema()
    columns = (_fields(name, pl.nth(index), dtype) for index, (name, dtype) in enumerate(schema.items()))
    return {name: field for fields in columns for name, field in fields}


def _fields(name: str, value: pl.Expr, dtype: Any) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct):
        for index, field in enumerate(dtype.fields):
            yield from _fields(f"{name}.{field.name}", value.struct[index], field.dtype)
    elif isinstance(dtype, pl.List) and dtype.inner.is_nested():
        for inner_name, element in _fields(name, pl.element(), dtype.inner):
            yield inner_name, value.list.eval(element)
    else:
        yield name, value


def _from_pandas(column: "pd.Series") -> pl.Series:
    if column.dtype == "category":
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return _from_pandas(column.cat.categories.to_series()).gather(codes)
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[ms]"))
    if column.dtype.kind == "f" or (column.dtype.kind in "iu" and not column.hasnans):
        return pl.Series(column.to_numpy())
    if len(column) and not isinstance(first := column.iloc[0], str | bytes) and hasattr(first, "__len__"):
        return pl.Series([list(cell) if hasattr(cell, "__len__") else None for cell in column], strict=False)
    return pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String)
