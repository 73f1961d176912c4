"""Finding a log's files, and telling their formats apart by content."""

import glob
import re
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.reading.columns import count_roles
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.tables.delimited import CountKnown, DelimitedTable
from nextclick.simulator.reading.tables.frames import FrameTable
from nextclick.simulator.reading.tables.json_lines import JsonLinesTable
from nextclick.simulator.reading.tables.table import FIRST_ROWS, SourceTable
from nextclick.simulator.reading.tables.text import Text
from nextclick.simulator.wording import listing

LOG_NAME = re.compile(
    r"([^.]+|.*\.(csv|tsv|txt|dat|inter|jsonl?|ndjson|parquet|parq|pq))(\.(gz|gzip|zstd?|snappy|lz4))?", re.IGNORECASE
)
NOT_LOG_NAME = re.compile(r"readme|licen[cs]e", re.IGNORECASE)

VERSIONED_TABLES = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}
"""What marks a folder whose files include rows that have since been replaced or deleted."""

OTHER_FORMATS = {
    rb"PK\x03\x04": "it is a zip archive or an Excel workbook: unzip it, or save the sheet as CSV UTF-8",
    rb"\xd0\xcf\x11\xe0": "it is an Excel workbook: save the sheet as CSV UTF-8",
    rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|(?:[ -~]\0){3}|(?:\0[ -~]){3}": "it is UTF-16 or UTF-32 text: save it as UTF-8",
    rb"BZh\d1AY": "it is compressed with bzip2: unpack it with bunzip2",
    rb"\xfd7zXZ": "it is compressed with xz: unpack it with unxz",
    rb"7z\xbc\xaf": "it is a 7z archive: unpack it",
    rb"\x04\x22\x4d\x18|\xff\x06\0\0sNaP": "it is compressed with LZ4 or Snappy: unpack it",
    rb"Obj\x01|ORC[\0-\x1f]|ARROW1|SQLite f": "it is an Avro, ORC, Arrow or SQLite file: export it as Parquet or CSV",
}
"""How files begin that are not read, and what to tell their owner."""


def find_files(source: str | Path) -> tuple[list[Path], list[Path]]:
    """The files of a path, folder or glob in order of name, and those in a folder that do not look like logs."""
    path = Path(source).expanduser()
    if not str(source):
        raise InputError("the path is empty")
    if path.exists() and not path.is_dir():
        return [path], []
    matches = [path] if path.exists() else [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    if not matches:
        raise InputError("there is no such file or folder")
    inside = {file for match in matches if match.is_dir() for file in _visible_files(match)}
    logs = {file for file in inside if LOG_NAME.fullmatch(file.name) and not NOT_LOG_NAME.match(file.name)}
    logs.update(match for match in matches if not match.is_dir())
    if not logs:
        others = f", only {listing(sorted(file.name for file in inside))}" if inside else ""
        raise InputError(f"it holds no file named like CSV, TSV, JSON Lines or Parquet{others}")
    _refuse_versioned_tables(logs)
    return sorted(logs, key=_natural_order), sorted(inside - logs)


def folder_columns(file: Path) -> dict[str, str]:
    """The columns that folders named `key=value` give a file, as Hive and Spark write them."""
    pairs = (folder.split("=", 1) for folder in file.parent.parts if "=" in folder)
    columns = {unquote(key): unquote(value) for key, value in pairs}
    if {"year", "month", "day"} <= columns.keys():
        columns.setdefault("date", "-".join(columns.pop(key) for key in ("year", "month", "day")))
    return columns


def open_file(path: Path, options: ReadOptions, count_known: CountKnown | None = None) -> SourceTable | None:
    """None if the file is empty. `count_known` finds the header of a table that is not a log."""
    with path.open("rb") as file:
        start = file.read(8)
        # A pipe can be read only once. An absolute path is never taken for a URL.
        content = path.absolute() if path.is_file() else start + file.read()
    if start.startswith(b"PAR1"):
        rows = pl.scan_parquet(content, glob=False)
        return FrameTable(rows, "Parquet", rows.select(pl.len()).collect().item())
    for beginning, cause in OTHER_FORMATS.items():
        if re.match(beginning, start):
            raise InputError(cause)
    text = Text(content)
    head = text.head()
    if len(head) == 1 and "\r" in head[0].strip():  # a spreadsheet's "CSV (Macintosh)"
        text = Text(content, line_end="\r")
        head = text.head()
    filled = [line.lstrip() for line in head if line.strip()]
    if not filled and len(head) == FIRST_ROWS:
        raise InputError(f"its first {FIRST_ROWS:,} lines are blank: remove them")
    if not filled:
        return None
    if filled[0][257:262] == "ustar":
        raise InputError("it is a tar archive: unpack it, and give the folder")
    if "\0" in filled[0]:
        raise InputError("it is neither UTF-8 text nor Parquet: save it as UTF-8 CSV, plain or with gzip or zstd")
    if any(re.match(r'\[?\s*\{\s*("|$)|"\{\s*\\"', line) for line in filled[:2]):
        return JsonLinesTable(text, head, options)
    return DelimitedTable(text, head, count_known or partial(count_roles, options=options))


def _refuse_versioned_tables(files: set[Path]) -> None:
    for folder in sorted({folder for file in files for folder in file.absolute().parents}):
        for mark, kind in VERSIONED_TABLES.items():
            if any(folder.glob(mark)):
                raise InputError(
                    f"{folder} is {kind} table, whose files include rows that were replaced or deleted: "
                    "export its current rows as Parquet"
                )


def _visible_files(folder: Path) -> list[Path]:
    """Leaves out what tools keep beside the data, such as `_SUCCESS` and `.DS_Store`."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file for file in files if not any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)]


def _natural_order(path: Path) -> tuple[str, Path]:
    """`part-2` comes before `part-10`, which decides ties in time."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path
