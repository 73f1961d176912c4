"""From a file or a frame to an `ItemTable`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias, Union

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.item_table import FACTS, ItemTable
from nextclick.simulator.reading.columns import first_matches, plain
from nextclick.simulator.reading.items.values import BadValueError, read_availability, read_categories, read_prices
from nextclick.simulator.reading.labels import NULL_MARKERS, check_ids, read_labels
from nextclick.simulator.reading.layouts import USUAL_NAMES
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import RECOGNISE_ALL
from nextclick.simulator.reading.rows import RawSource, naming, open_frame
from nextclick.simulator.reading.tables.files import find_files, open_file
from nextclick.simulator.reading.tables.table import BROKEN, PLACE, SourceTable
from nextclick.simulator.reading.timestamps import read_times
from nextclick.simulator.wording import counted, listing, quoted

ItemSource: TypeAlias = Union["RawSource", ItemTable]

_NEGATED_NAMES = "outofstock isoutofstock soldout issoldout unavailable isunavailable discontinued"
ITEM_TABLE_NAMES = {
    "item": (*USUAL_NAMES["item"][:-1], "id variantsku variantid offerid handle itemname productname name title"),
    "available": (
        "available isavailable availability availableforsale instock isinstock stockstatus",
        _NEGATED_NAMES,
        "stock stocklevel stockquantity stockqty inventory inventoryquantity variantinventoryqty quantity qty onhand",
        "active isactive enabled status",
    ),
    "category": (
        "category categoryid itemcategory productcategory categoryname categorycode categorypath categories",
        "producttype googleproductcategory department section genre",
    ),
    "price": (
        "price itemprice productprice unitprice variantprice priceinusd priceusd priceeur regularprice listprice",
    ),
    "time": (
        "time timestamp ts datetime validfrom effectivefrom effectivedate from since asof eventtime eventtimestamp",
        "changedat updatedat updated modifiedat lastupdated lastmodified snapshotdate date day",
    ),
}
"""The names that each column may have, best first. They are compared as a log's are."""


def read_item_table(
    source: ItemSource, logged_ids: Sequence[str] | pl.Series, options: ReadOptions = RECOGNISE_ALL
) -> ItemTable:
    """`logged_ids` are the items of the log that the table is for, and `options` say how that log is read."""
    if isinstance(source, ItemTable):
        return source
    is_file = isinstance(source, str | Path)
    name = str(source) if is_file else "a frame"
    with naming(f"the item table {name}" if is_file else "the item table"):
        table = _open(source)
        id_column = _id_column(table, pl.Series(logged_ids, dtype=pl.String), options)
        columns = {"item": id_column} | _other_columns([name for name in table.names if name != id_column])
        rows = _clean(table, columns, options)
        read_as = ", ".join(f"{role} from {quoted(column)}" for role, column in columns.items())
        return ItemTable.of(rows, name, [f"The item table's columns: {read_as}.", *_check_repeats(rows, table.unit)])


def _open(source: RawSource) -> SourceTable:
    if not isinstance(source, str | Path):
        return open_frame(source)
    files, _ = find_files(source)
    if len(files) > 1:
        raise InputError(f"it is {len(files):,} files: give one")
    if table := open_file(files[0], RECOGNISE_ALL, _count_known):
        return table
    raise InputError("it is empty")


def _count_known(names: list[str]) -> int:
    return sum(bool(first_matches(names, groups)) for groups in ITEM_TABLE_NAMES.values())


def _named_for(role: str, names: list[str]) -> list[str]:
    """The columns that have one of a role's names, best first. A nested column goes by its last part."""
    wanted = " ".join(ITEM_TABLE_NAMES[role]).split()
    found = [name for one in wanted for name in names if one in (plain(name), plain(name.rpartition(".")[2]))]
    if twice := [name for name in found if names.count(name) > 1]:
        raise InputError(f"two columns are called {quoted(twice[0])}: rename one")
    return found


def _id_column(table: SourceTable, logged_ids: pl.Series, options: ReadOptions) -> str:
    """A product export often has several ids, such as `id` and `sku`. The one that names most logged items is taken."""
    as_in_log = first_matches(table.names, [plain(options.item_col)]) if options.item_col else []
    candidates = [*as_in_log, *_named_for("item", table.names)]
    if not candidates:
        raise InputError(f"no item column was recognised among {listing(table.names)}: call it item_id")
    ids = {name: read_labels(table.read({"item": name})["item"]).texts for name in candidates}
    best = max(ids, key=lambda name: ids[name].is_in(logged_ids.implode()).sum())
    if ids[best].is_in(NULL_MARKERS).all():
        raise InputError(f"it has no rows with an id in {quoted(best)}")
    check_ids(ids[best], "item")
    if not ids[best].is_in(logged_ids.implode()).any():
        raise InputError(
            f"it names none of the log's items: {quoted(best)} has ids such as {quoted(ids[best].max())}, "
            f"and the log has ids such as {quoted(logged_ids[0])}"
        )
    return best


def _other_columns(names: list[str]) -> dict[str, str]:
    columns = {role: found[0] for role in (*FACTS, "time") if (found := _named_for(role, names))}
    if columns.keys().isdisjoint(FACTS):
        others = f"among {listing(names)}" if names else "beside its ids"
        raise InputError(f"no column was recognised {others}: call one available, category or price")
    return columns


def _clean(table: SourceTable, columns: dict[str, str], options: ReadOptions) -> pl.DataFrame:
    """No row is dropped for damage, as a log's may be: that one row might be what keeps an item out of the lists."""
    rows = table.read(columns)
    if rows[BROKEN].any():
        place = rows.filter(BROKEN)[PLACE][0]
        raise InputError(f"{table.unit} {place} is cut off, or has more fields than the header: mend or remove it")
    numbers, ids = read_labels(rows["item"])
    rows = rows.with_columns(item=ids.gather(numbers)).filter(~pl.col("item").is_in(NULL_MARKERS))
    readers: dict[str, Callable[[pl.Series], pl.Series]] = {
        "available": read_availability,
        "category": read_categories,
        "price": read_prices,
        "time": lambda column: _read_times(column, options.time_format),
    }
    for role in filter(columns.__contains__, readers):
        try:
            rows = rows.with_columns(readers[role](rows[role]).alias(role))
        except BadValueError as error:
            raise InputError(f"{table.unit} {rows[PLACE][error.row]}, in {quoted(columns[role])}: {error}") from None
    if first_matches([columns.get("available", "").rpartition(".")[2]], [_NEGATED_NAMES]):
        rows = rows.with_columns(~pl.col("available"))
    return rows


def _read_times(column: pl.Series, log_format: str | None) -> pl.Series:
    """The log's `--time-format` settles the times that cannot be recognised without it."""
    try:
        times = read_times(column, None).values
    except InputError as error:
        if log_format is None:
            raise InputError(f"{str(error).rpartition(': ')[0]}: write its times as 2024-03-31T09:00:00Z") from None
        times = read_times(column, log_format).values
    is_given = ~column.cast(pl.String).str.strip_chars().fill_null("").is_in(NULL_MARKERS)
    if (is_unread := is_given & times.is_null()).any():
        raise BadValueError(column, is_unread, "is not a time like the others, or is outside 1990-2099")
    return times


def _check_repeats(rows: pl.DataFrame, unit: str) -> list[str]:
    """Without times, two rows of one item have no order that could be trusted. Returns what to tell the user."""
    if "time" in rows or not rows["item"].is_duplicated().any():
        return []
    notes = []
    for fact in filter(rows.__contains__, FACTS):
        clashing = rows.drop_nulls(fact).filter(pl.col(fact).n_unique().over("item") > 1)
        if len(clashing) and fact == "available":
            item = clashing["item"][0]
            first, second = clashing.filter(item=item).unique(fact, keep="first", maintain_order=True)[PLACE]
            raise InputError(
                f"{unit}s {first} and {second} disagree on whether {quoted(item)} is available: "
                "keep one row for each item, or add a time column"
            )
        if len(clashing):
            items = counted(clashing["item"].n_unique(), "item")
            notes.append(f"The item table gives {items} more than one {fact}: the last row counts.")
    return notes
