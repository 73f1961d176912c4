"""From the file of a `logged` model to a table of lists."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.log import Log
from nextclick.simulator.reading.cleaning import MAX_DAMAGED_SHARE
from nextclick.simulator.reading.columns import find_column, first_matches, plain
from nextclick.simulator.reading.labels import read_labels
from nextclick.simulator.reading.layouts import DATE_NAMES, USUAL_NAMES, VISITOR_NAMES
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.rows import naming
from nextclick.simulator.reading.served.cells import best_splitter, id_texts
from nextclick.simulator.reading.state_folder import read_lists
from nextclick.simulator.reading.tables.files import find_files, open_file
from nextclick.simulator.reading.tables.table import BROKEN, FIRST_ROWS, PLACE, POSITION, SourceTable
from nextclick.simulator.reading.timestamps import read_times
from nextclick.simulator.stored import is_state_folder
from nextclick.simulator.wording import counted, listing, quoted

_LIST_NAMES = (
    "items recommendations recs recommendeditems recommended recommendedids recommendeditemids serveditems served"
    " shown shownitems slate itemids productids products skus itemlist list results",
)
_NAMES = {
    "session": USUAL_NAMES["session"],
    "time": ("servedat shownat loggedat requesttime", *USUAL_NAMES["time"]),
    "items": (*_LIST_NAMES, "recommendeditem recommendeditemid recid", *USUAL_NAMES["item"]),
    "rank": ("rank position pos slot itemlistindex",),
    "visitor": VISITOR_NAMES,
    "date": DATE_NAMES,
}
_ID_FIELDS = (*USUAL_NAMES["item"], "id")


class ListFile(NamedTuple):
    """The settings of `logged`. A column that is not named is recognised."""

    file: str
    session: str | None = None
    time: str | None = None
    items: str | None = None
    time_format: str | None = None


class ServedLists(NamedTuple):
    table: pl.DataFrame  # `session` as the log has it, `time` in milliseconds, and `items`; in the order served
    notes: list[str]
    are_one_per_click: bool = False  # and each has its click's own time, as in a state folder


def read_served_lists(source: ListFile, log: Log, options: ReadOptions) -> ServedLists:
    """The lists that the log's sessions got. `options` say how that log was read."""
    with naming(f"the list file {source.file}"):
        if is_state_folder(source.file):
            return ServedLists(_of_known_sessions(read_lists(Path(source.file)), log), [], are_one_per_click=True)
        files, _ = find_files(source.file)
        parts = []
        for file in files:
            with naming(None if file == Path(source.file) else str(file)):
                if table := open_file(file, ReadOptions(), _count_known):
                    parts.append(_read_rows(table, source, log, options))
                    unit = table.unit
        if not any(map(len, parts)):
            raise InputError("it has no rows")
        rows, notes = _without_damaged(pl.concat(parts, how="diagonal_relaxed"), unit)
        rows = _of_known_sessions(rows, log)
        return ServedLists(_as_lists(rows, log).sort("time", maintain_order=True), notes)


def _count_known(names: list[str]) -> int:
    return sum(bool(first_matches(names, _NAMES[role])) for role in ("session", "time", "items"))


def _read_rows(table: SourceTable, source: ListFile, log: Log, options: ReadOptions) -> pl.DataFrame:
    """With ids as text and times in milliseconds. A typed list gives a row for each of its items."""
    columns = _choose_columns(table, source, log, options)
    rows = table.read({"item" if role == "items" else role: name for role, name in columns.items()})
    if rows.is_empty():
        return pl.DataFrame()
    ids = {role: id_texts(rows[role]) for role in ("session", "item", "visitor") if role in rows}
    return rows.with_columns(**ids, time=_times(rows, source.time_format, options.time_format)).drop(
        "date", strict=False
    )


def _choose_columns(table: SourceTable, source: ListFile, log: Log, options: ReadOptions) -> dict[str, str]:
    as_in_log = {"session": options.session_col, "time": options.time_col, "items": options.item_col}
    columns: dict[str, str] = {}
    for role in _NAMES:
        free = [name for name in table.names if name not in columns.values()]
        if role in as_in_log and (named := getattr(source, role)):
            found = _id_fields(free, named) or [find_column(table.names, named, f"{role}=")]
        else:
            log_name = as_in_log.get(role)
            found = _candidates(free, [*_NAMES[role], *([plain(log_name)] if log_name else [])])
        if role == "session" and len(found) > 1:
            found = [max(found, key=lambda name: _n_sessions_in_log(table, name, log))]
        if found:
            columns[role] = found[0]
        elif role in as_in_log:
            raise InputError(
                f"no {role} column was recognised among {listing(table.names)}: "
                f"name it, as in logged:file=FILE,{role}=NAME"
            )
    return columns


def _candidates(names: list[str], groups: Sequence[str]) -> list[str]:
    """Best first. A nested column goes by its last part, and a list of objects by its own name."""
    found = []
    for wanted in " ".join(groups).split():
        found += [name for name in names if wanted in (plain(name), plain(name.rpartition(".")[2]))]
        found += _id_fields(names, wanted)
    return list(dict.fromkeys(found))


def _id_fields(names: list[str], parent: str) -> list[str]:
    """Such as `items.id`, where `items` is a list of objects."""
    parts = (name.rpartition(".") for name in names)
    fields = {field: f"{its_parent}.{field}" for its_parent, _, field in parts if plain(its_parent) == plain(parent)}
    return [fields[field] for field in first_matches(fields, _ID_FIELDS)]


def _n_sessions_in_log(table: SourceTable, column: str, log: Log) -> int:
    """A file may have both a session's id and a visitor's, and the log goes by either."""
    return int(read_labels(table.read({"session": column})["session"]).texts.is_in(log.session_ids.implode()).sum())


def _times(rows: pl.DataFrame, time_format: str | None, log_format: str | None) -> pl.Series:
    """The log's `--time-format` settles the times that cannot be recognised without it."""
    dates = rows.get_column("date", default=None)
    try:
        return read_times(rows["time"], time_format, dates).values
    except InputError as error:
        if time_format is None and log_format is not None:
            return read_times(rows["time"], log_format, dates).values
        raise InputError(str(error).replace("--time-format", "time_format=").replace("--time-col", "time=")) from None


def _without_damaged(rows: pl.DataFrame, unit: str) -> tuple[pl.DataFrame, list[str]]:
    is_damaged = pl.col(BROKEN) | pl.col("time").is_null()
    is_first_item = pl.col(POSITION).fill_null(0) == 0 if POSITION in rows else pl.lit(True)
    as_written = rows.filter(is_first_item)
    damaged = as_written.filter(is_damaged)
    if damaged.is_empty():
        return rows, []
    fault = f"cut off, too long or without a readable time, the first at {unit} {damaged[PLACE][0]}"
    if len(damaged) > MAX_DAMAGED_SHARE * len(as_written):
        raise InputError(
            f"{len(damaged):,} of {len(as_written):,} rows are {fault}; at most {MAX_DAMAGED_SHARE:.0%} may be dropped"
        )
    return rows.filter(~is_damaged), [f"Dropped {counted(len(damaged), 'row')} of logged lists: {fault}."]


def _of_known_sessions(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    known = log.session_ids.implode()
    if "visitor" in rows:  # the log calls a session `visitor/session` where several visitors share its id
        own_id = pl.col("visitor") + "/" + pl.col("session")
        rows = rows.with_columns(session=pl.when(own_id.is_in(known)).then(own_id).otherwise("session"))
    matched = rows.filter(pl.col("session").is_in(known))
    if matched.is_empty():
        raise InputError(
            f"it matches no session of the log: it has ids such as {quoted(rows['session'].max())}, "
            f"and the log has ids such as {quoted(log.session_ids[-1])}"
        )
    return matched


def _as_lists(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    """A row holds a typed list, a list as text, or one item of a list."""
    if POSITION in rows:
        return _gathered(rows, (pl.col(POSITION).fill_null(0) == 0).cum_sum())
    filled = rows["item"].filter(rows["item"] != "")
    sample = filled.gather_every(len(filled) // FIRST_ROWS + 1).to_list()
    if splitter := best_splitter(sample, log.item_ids):
        lists = pl.Series([splitter(cell) if cell else [] for cell in rows["item"]], dtype=pl.List(pl.String))
        items = rows.select("session", "time", item=lists).with_row_index(PLACE).explode("item", empty_as_null=True)
        return _gathered(items.with_columns(item=id_texts(items["item"])), pl.col(PLACE))
    # Exports that overlap repeat rows, which would push the later items down.
    once = rows.unique(["session", "time", "rank" if "rank" in rows else "item"], keep="last", maintain_order=True)
    return _gathered(once, pl.struct("session", "time"))


def _gathered(items: pl.DataFrame, list_key: pl.Expr) -> pl.DataFrame:
    """From a row per item to a row per list."""
    item = pl.col("item")
    if "rank" in items:
        item = item.sort_by(pl.col("rank").cast(pl.Float64, strict=False), nulls_last=True, maintain_order=True)
    lists = items.group_by(list_key.alias("list"), maintain_order=True)
    table = lists.agg(pl.col("session", "time").first(), items=item).drop("list")
    return table.with_columns(pl.col("items").list.filter(pl.element() != ""))
