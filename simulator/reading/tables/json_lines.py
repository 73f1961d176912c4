"""JSON Lines: an object a line."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.reading.columns import first_matches
from nextclick.simulator.reading.layouts import USUAL_NAMES
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.tables.frames import expand_lists, pick_columns
from nextclick.simulator.reading.tables.table import BROKEN, FIRST_ROWS, PLACE, SourceTable, pieces_of
from nextclick.simulator.reading.tables.text import Text

MAX_DEPTH = 4
"""Fields nested deeper than this cannot be chosen as columns."""

KeyPath = tuple[str, ...]


class JsonLinesTable(SourceTable):
    format = "JSON Lines"
    unit = "line"

    def __init__(self, text: Text, head: list[str], options: ReadOptions) -> None:
        self._text = text
        self._is_quoted = False
        self._lists: set[KeyPath] = set()
        self._values: dict[KeyPath, set[str]] = defaultdict(set)
        self._learn_fields(head)
        if not self._values:
            raise InputError(
                "it is not JSON Lines, which has one whole object on each line: "
                "convert a JSON array with jq -c '.[]', or indented objects with jq -c ."
            )
        if len(head) == FIRST_ROWS:
            self._look_further_for_items(options)
        self._paths = self._paths_by_name()
        self.names = list(self._paths)

    def first_values(self) -> dict[str, set[str]]:
        outside_lists = (path for path in self._values if not any(path[: len(at)] == at for at in self._lists))
        return {".".join(path): self._values[path] for path in outside_lists}

    def estimate_length(self) -> int:
        return self._text.estimate_lines()

    def pieces(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        line = pl.col("line")
        looks_whole = line.str.starts_with("{") & line.str.ends_with("}")
        numbered = self._text.lines().select(line.str.strip_chars()).with_row_index(PLACE, 1)
        for lines in pieces_of(numbered, are_long=True):
            self._text.check_length(lines[PLACE][-1] if len(lines) else 0)
            try:
                rows = self._decode(lines, columns, looks_whole)
            except pl.exceptions.ComputeError:  # parsing each line twice is slow, so only a damaged piece pays for it
                rows = self._decode(lines, columns, looks_whole & line.str.json_path_match("$").is_not_null())
            yield expand_lists(rows, columns)

    def _decode(self, piece: pl.DataFrame, columns: Mapping[str, str], is_whole: pl.Expr) -> pl.DataFrame:
        line = pl.col("line")
        lines = piece.lazy().filter(line != "")
        if self._is_quoted:
            lines = lines.with_columns(line.str.json_path_match("$").fill_null(""))
        schema = self._type_of((), [path for name in columns.values() for path in self._paths[name]])
        objects = pl.when(is_whole).then(line).str.json_decode(schema)
        return pick_columns(lines.select(PLACE, (~is_whole).alias(BROKEN), objects).unnest("line"), columns).collect()

    def _paths_by_name(self) -> dict[str, list[KeyPath]]:
        """The fields that have to be decoded for each column."""
        objects = {path[:end] for path in self._values for end in range(len(path))}  # some lines have null for one
        leaves = [path for path in self._values if path not in objects]
        paths = {".".join(path): [path] for path in leaves}
        for at in sorted(at for at in self._lists if len(at) == 1):
            inside = [path for path in leaves if path[:1] == at]
            if {path[1:2] for path in inside} == {("key",), ("value",)}:
                paths |= {f"{at[0]}.{key}": inside for key in sorted(self._values[at[0], "key"] - {"key", "value"})}
            elif at == ("items",) and not inside:  # in one file of a GA4 export, no event may have an item
                paths["items.item_id"] = [("items", "item_id")]
        return paths

    def _learn_fields(self, lines: Iterable[str]) -> None:
        for line in lines:
            with suppress(ValueError, RecursionError):
                record = json.loads(line)
                if isinstance(record, str):  # Kafka Connect writes each object inside a string
                    record = json.loads(record)
                    self._is_quoted = True
                if isinstance(record, dict):
                    self._find_fields(record, ())

    def _look_further_for_items(self, options: ReadOptions) -> None:
        """An export that is sorted by event may begin with any number of events that have no item."""
        keys = {path[-1] for path in self._values}
        if options.item_col is None and not first_matches(keys, USUAL_NAMES["item"][:-1]):
            with_item = pl.col("line").str.contains(r'(?i)"((item|product)_?id|sku)"\s*:')
            self._learn_fields(self._text.lines().filter(with_item).head(FIRST_ROWS).collect().to_series())

    def _find_fields(self, value: Any, path: KeyPath) -> None:
        if isinstance(value, dict):
            if len(path) < MAX_DEPTH:
                for key, field in value.items():
                    self._find_fields(field, (*path, key))
        elif isinstance(value, list):
            self._lists.add(path)
            for element in value:
                self._find_fields(element, path)
        else:
            self._values[path].add(value if isinstance(value, str) else "")

    def _type_of(self, path: KeyPath, wanted: list[KeyPath]) -> Any:
        """The type at `path`, with only the wanted fields. Values are text, so `7` and `"007"` can share a column."""
        inside = [other for other in wanted if other[: len(path)] == path and other != path]
        keys = dict.fromkeys(other[len(path)] for other in inside)
        dtype = pl.Struct({key: self._type_of((*path, key), inside) for key in keys}) if keys else pl.String
        return pl.List(dtype) if path in self._lists else dtype
