"""What run folders and bundles share: a versioned JSON file, and a place that holds nothing else."""

from pathlib import Path
from typing import TypeVar

import msgspec

from nextclick.errors import InputError

Document = TypeVar("Document")


class _Versioned(msgspec.Struct):
    format_version: int


def to_json(document: object) -> str:
    return msgspec.json.format(msgspec.json.encode(document)).decode()


def write_json(path: Path, document: object) -> None:
    """A reader sees the whole file or none."""
    unfinished = path.with_suffix(".unfinished")
    unfinished.write_text(to_json(document) + "\n", encoding="utf-8")
    unfinished.replace(path)


def read_versioned(path: Path, schema: type[Document], newest_version: int, kind: str) -> Document:
    if not path.is_file():
        raise InputError(f"{path.parent} is not a {kind}: it has no {path.name}")
    try:
        text = path.read_bytes()
        version = msgspec.json.decode(text, type=_Versioned).format_version
        if version > newest_version:
            raise InputError(f"{path.parent} is a {kind} of format {version}: upgrade nextclick to read it")
        return msgspec.json.decode(text, type=schema)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def require_vacant(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        held = "another run" if (path / "summary.json").exists() else "other files"
        problem = f"already holds {held}" if path.is_dir() else "is a file"
        raise InputError(f"{path} {problem}: give --out a new or empty folder")
