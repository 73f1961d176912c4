"""A nest of dicts, lists, numbers, text and arrays as one versioned file.

It is a NumPy `.npz`: a zip of plain arrays, each with its checksum, and nothing pickled. The first array holds the nest
as MessagePack, with a reference in the place of each other array.
"""

import os
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

import msgspec
import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.stored import cause_of, whole_file

FORMAT_VERSION = 1
_ARRAY_REFERENCE = 1  # a MessagePack extension type


def write_state(path: Path, state: object, compress: bool = False) -> None:
    """Whole or not at all, even through a power cut. Other threads run meanwhile."""
    arrays: list[np.ndarray] = []

    def set_aside(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value)
        return msgspec.msgpack.Ext(_ARRAY_REFERENCE, f"arr_{len(arrays)}".encode())

    nest = msgspec.msgpack.encode({"format_version": FORMAT_VERSION, "state": state}, enc_hook=set_aside)
    save = np.savez_compressed if compress else np.savez
    with whole_file(path) as unfinished, unfinished.open("wb") as file:
        save(file, np.frombuffer(nest, np.uint8), *arrays)
        file.flush()
        os.fsync(file.fileno())


def read_state(path: Path) -> Any:
    """Structs come back as dicts, and tuples as lists."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            stored = msgspec.msgpack.decode(arrays["arr_0"], ext_hook=lambda _, name: arrays[bytes(name).decode()])
        version = stored["format_version"]
    except (OSError, EOFError, KeyError, ValueError, BadZipFile, ZlibError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is damaged: {cause_of(error)}") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}: upgrade nextclick to read it")
    return stored["state"]
