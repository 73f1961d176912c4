"""Events from JSON records that arrive without end, with fields and times recognised as in files.

A file is judged as a whole, and refused if much of it is damaged. Here each record stands alone, so that no record
can spoil another.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import msgspec
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.batch import KINDS
from nextclick.simulator.events.rows import EventRow
from nextclick.simulator.reading.columns import choose_columns, column_of_events, first_matches
from nextclick.simulator.reading.kinds import is_among, kind_of
from nextclick.simulator.reading.labels import MAX_ID_BYTES, NULL_MARKERS
from nextclick.simulator.reading.layouts import VIEW_EVENTS
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.outcomes import prices_in
from nextclick.simulator.reading.tables.json_lines import MAX_DEPTH, KeyPath
from nextclick.simulator.reading.tables.table import FIRST_ROWS
from nextclick.simulator.reading.timestamps import EARLIEST, UNITS, read_times
from nextclick.simulator.wording import listing, quoted

_OWN_KIND_FIELD = "kind"  # as in an EventRow, which leaves it out for a view
_MAX_KNOWN_KEYS = 10_000
_MAX_TIME_SHAPES = 20
_SURE_SAMPLE = 100  # so many records without one view are no accident
_NULLS = frozenset(NULL_MARKERS)
_UNIT_OF_FORMAT = {f"{name} since 1970": unit for unit, (name, _) in UNITS.items()}
_decode = msgspec.json.Decoder().decode

JsonObject = dict[str, Any]


class RecordLayout(msgspec.Struct, frozen=True):
    """What has been recognised. It is stored, so that a restart reads the records alike."""

    paths: dict[str, KeyPath]
    """The keys that lead to the field of each role."""
    time_format: str | None
    views: tuple[str, ...] = ()
    """The event types that are clicks, unless the user names them."""

    def describe(self) -> str:
        return ", ".join(f"{role} = {quoted('.'.join(path))}" for role, path in self.paths.items())


def recognise_layout(values: Sequence[bytes], options: ReadOptions) -> RecordLayout:
    """Raises InputError unless it fits at least one of these records."""
    records = [record for value in values if (record := _as_object(value))]
    if not records:
        raise InputError("none of its records is a JSON object")
    fields = _Fields(records)
    paths = fields.choose_common(options)
    _, columns = _one_row_per_event({role: _column(records, path) for role, path in paths.items()})
    dates = _texts(columns["date"]) if "date" in columns else None
    found = read_times(_texts(columns["time"]), options.time_format, dates).format
    time_format = options.time_format or _UNIT_OF_FORMAT.get(found, found if "%" in found else None)
    reader = JsonRecordReader(RecordLayout(paths, time_format), options)
    readings = reader.read(values)
    if all(reading is None for reading in readings):
        raise InputError(f"none of its records has a usable session, item and time in {reader.layout.describe()}")
    if len(records) >= _SURE_SAMPLE and not any(readings):
        types = listing(sorted(fields.texts[".".join(paths["event"])]))
        raise InputError(f"none of its events is known to be a view: choose among {types} with --events")
    return reader.layout


class JsonRecordReader:
    def __init__(self, layout: RecordLayout, options: ReadOptions) -> None:
        self.layout = layout
        """It gains the roles and the event types that only later records have."""
        self._options = options
        self._known_keys: set[str] = set()

    def read(self, values: Sequence[bytes]) -> list[list[EventRow] | None]:
        """Each record's events. A record of another type of event has none, and an unreadable one gives None."""
        records = list(map(_as_object, values))
        self._notice_new_fields(records)
        columns = {role: _column(records, path) for role, path in self.layout.paths.items()}
        if "basket" in columns:
            _unpack_baskets(columns)
        owners, columns = _one_row_per_event(columns)

        readings: list[list[EventRow] | None] = [None] * len(records)
        for owner, session, item, time, kind, visitor, price in zip(
            owners,
            _ids(columns["session"]),
            _ids(columns["item"]),
            self._times(columns["time"], columns.get("date")),
            self._kinds(columns["event"]) if "event" in columns else repeat("view"),
            _ids(columns["visitor"]) if "visitor" in columns else repeat(None),
            prices_in(_texts(columns["price"])).fill_nan(None).to_list() if "price" in columns else repeat(None),
            strict=False,
        ):
            if kind is None:
                readings[owner] = readings[owner] or []
            elif session and item and time is not None:
                row = EventRow(session, item, time, kind, visitor, None if kind == "view" else price)
                if rows := readings[owner]:
                    rows.append(row)
                else:
                    readings[owner] = [row]
        return readings

    def _notice_new_fields(self, records: list[JsonObject]) -> None:
        """The first records may all lack an optional field, such as the kind or the visitor."""
        new_keys = set().union(*records) - self._known_keys
        if not new_keys or len(self._known_keys) > _MAX_KNOWN_KEYS:
            return
        self._known_keys |= new_keys
        known = self.layout.paths
        fields = _Fields([record for record in records if not new_keys.isdisjoint(record)], known)
        named = {f"{role}_col": ".".join(known[role]) for role in ("session", "item", "time")}
        with suppress(InputError):
            found = fields.choose(msgspec.structs.replace(self._options, **named))
            if "event" in found and not self._names_event_types(".".join(found["event"]), fields):
                del found["event"]
            self.layout = msgspec.structs.replace(self.layout, paths=known | found | known)

    def _names_event_types(self, name: str, fields: "_Fields") -> bool:
        types = fields.texts.get(name, ())
        is_known = first_matches(types, VIEW_EVENTS) or any(kind_of(event, self._options) for event in types)
        return name == _OWN_KIND_FIELD or bool(is_known)

    def _kinds(self, cells: list[Any]) -> list[Any]:
        """None for an event that is no view, cart or purchase. One that has no type is a view."""
        types = _ids(cells)
        found = {event for event in types if event}
        views = first_matches(found.union(self.layout.views), VIEW_EVENTS)
        self.layout = msgspec.structs.replace(self.layout, views=tuple(sorted(views)))
        kinds = {None: "view"} | {event: self._kind(event) for event in found}
        return [kinds[event] for event in types]

    def _kind(self, event: str) -> str | None:
        if self._options.keeps_all_events or is_among(event, self._options.events or self.layout.views):
            return "view"
        outcome = kind_of(event, self._options)
        return None if outcome is None else KINDS[outcome]

    def _times(self, cells: list[Any], dates: list[Any] | None) -> list[int | None]:
        """Those that do not have the usual format get a second try, unless the user gave the format."""
        texts = _texts(cells)
        days = None if dates is None else _texts(dates)
        times = _times_or_nulls(texts, self.layout.time_format, days)
        if self._options.time_format is None:
            unread = (times < EARLIEST).fill_null(True).arg_true()
            for rows in _by_shape(texts, unread) if len(unread) else ():
                times.scatter(rows, _times_or_nulls(texts.gather(rows), None, None))
        return times.to_list()


class _Fields:
    """The fields of some records, by their names with dots."""

    def __init__(self, records: list[JsonObject], known: dict[str, KeyPath] | None = None) -> None:
        self.paths = {".".join(path): path for path in (known or {}).values()}
        self.texts: dict[str, set[str]] = {}
        self._counts: Counter[str] = Counter()
        shapes = {tuple(record): record for record in records}  # a rare shape must not be missed
        for record in (*records[:FIRST_ROWS], *list(shapes.values())[:FIRST_ROWS]):
            for path, value in _leaves(record, ()):
                name = ".".join(path)
                self.paths[name] = path
                self._counts[name] += 1
                self.texts.setdefault(name, set()).add(value if isinstance(value, str) else "")

    def choose_common(self, options: ReadOptions) -> dict[str, KeyPath]:
        """Rare fields are left out if that gives a choice, since one odd record must not decide."""
        for share in (0.01, 0.5):
            with suppress(InputError):
                return self.choose(options, share * max(self._counts.values(), default=0))
        return self.choose(options)

    def choose(self, options: ReadOptions, least_count: float = 0) -> dict[str, KeyPath]:
        names = [name for name in self.paths if self._counts[name] >= least_count]
        columns, _ = choose_columns(names, options, self._guess_event)
        return {role: self.paths[name] for role, name in columns._replace(offset=None).by_role().items()}

    def _guess_event(self) -> str | None:
        is_own = not self.texts.get(_OWN_KIND_FIELD, set()).isdisjoint(KINDS)
        return _OWN_KIND_FIELD if is_own else column_of_events(self.texts)


def _as_object(value: bytes) -> JsonObject:
    """Empty for anything that is not one."""
    try:
        record = _decode(value)
        if isinstance(record, str):  # Kafka Connect writes each object inside a string
            record = _decode(record)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _as_parameters(value: Any) -> Any:
    """A list of keys and values, such as GA4's `event_params`, as an object."""
    if not (isinstance(value, list) and value and all(map(_is_parameter, value))):
        return value
    return {entry["key"]: _typed_value(entry["value"]) for entry in value}


def _typed_value(value: Any) -> Any:
    """A parameter's value may have a field for each type, of which one is set."""
    return next((field for field in value.values() if field is not None), None) if isinstance(value, dict) else value


def _is_parameter(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.keys() == {"key", "value"} and isinstance(entry["key"], str)


def _leaves(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    value = _as_parameters(value)
    for element in value if isinstance(value, list) else [value]:
        if not isinstance(element, dict):
            yield path, element
        elif len(path) < MAX_DEPTH:
            for key, field in element.items():
                yield from _leaves(field, (*path, key))


def _column(records: list[JsonObject], path: KeyPath) -> list[Any]:
    """A value per record: None if it has none, and a list if the path leads through one."""
    cells = [record.get(path[0]) for record in records]
    for key in path[1:]:
        cells = [_field(cell, key) for cell in cells]
    return cells


def _field(value: Any, key: str) -> Any:
    value = _as_parameters(value)
    if isinstance(value, list):
        return [element.get(key) if isinstance(element, dict) else None for element in value]
    return value.get(key) if isinstance(value, dict) else None


def _unpack_baskets(columns: dict[str, list[Any]]) -> None:
    """An order's list of products takes the place of its item, and their prices that of its price."""
    baskets = columns.pop("basket")
    listed_prices = columns.pop("basket_price", [None] * len(baskets))
    prices = columns.setdefault("price", [None] * len(baskets))
    for record, basket in enumerate(baskets):
        if basket:
            columns["item"][record] = basket
            prices[record] = listed_prices[record]


def _one_row_per_event(columns: dict[str, list[Any]]) -> tuple[Sequence[int], dict[str, list[Any]]]:
    """A record that lists several items becomes a row for each. Also gives the record of each row."""
    items = columns["item"]
    if list not in set(map(type, items)):
        return range(len(items)), columns
    sizes = [len(cell) if isinstance(cell, list) and cell else 1 for cell in items]
    owners = [owner for owner, size in enumerate(sizes) for _ in range(size)]
    return owners, {
        role: [value for cell, size in zip(cells, sizes, strict=True) for value in _spread(cell, size)]
        for role, cells in columns.items()
    }


def _spread(cell: Any, size: int) -> list[Any]:
    return cell if isinstance(cell, list) and len(cell) == size else [cell] * size


def _ids(cells: list[Any]) -> list[str | None]:
    """None for whatever is no id."""
    texts = [cell.strip() if type(cell) is str else _number_as_id(cell) for cell in cells]
    return [None if text in _NULLS or len(text) > MAX_ID_BYTES else text for text in texts]


def _number_as_id(cell: Any) -> str:
    is_whole = type(cell) is int or (type(cell) is float and cell.is_integer() and abs(cell) < 2**53)
    return str(int(cell)) if is_whole else ""


def _texts(cells: list[Any]) -> pl.Series:
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _by_shape(texts: pl.Series, rows: pl.Series) -> list[pl.Series]:
    """These rows, in groups whose texts differ only in their digits. The largest groups come first."""
    shapes = pl.DataFrame({"shape": texts.gather(rows).str.replace_all(r"\d", "0"), "row": rows})
    groups = shapes.filter(pl.col("shape").str.contains("0")).group_by("shape").agg("row")["row"]
    return sorted(groups, key=len, reverse=True)[:_MAX_TIME_SHAPES]


def _times_or_nulls(texts: pl.Series, time_format: str | None, dates: pl.Series | None) -> pl.Series:
    try:
        return read_times(texts, time_format, dates).values
    except InputError:
        return pl.repeat(None, len(texts), dtype=pl.Int64, eager=True)
