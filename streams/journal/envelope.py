"""A record as bytes: a prefix that tells ours from foreign and damaged ones, then MessagePack."""

import struct
from typing import Any
from zlib import crc32

import msgspec
import numpy as np

from nextclick.errors import InputError
from nextclick.streams.journal.records import Record

FORMAT_VERSION = 2
"""Format 2 adds fields that have defaults, so one decoder reads both."""
MAX_RECORD_BYTES = 1_000_000
"""Just under what a broker takes by default."""

_MAGIC = b"NXC"
_PREFIX = struct.Struct("<3sB8sI")  # magic, format version, run id, CRC-32 of the rest


def seal(record: Record, run_id: bytes) -> bytes:
    body = msgspec.msgpack.encode(record)
    return _PREFIX.pack(_MAGIC, FORMAT_VERSION, run_id, crc32(body)) + body


def packed(array: np.ndarray, dtype: np.typing.DTypeLike) -> memoryview:
    return memoryview(np.asarray(array, dtype).tobytes())


def unpacked(field: memoryview | bytes, dtype: np.typing.DTypeLike) -> np.ndarray:
    """A copy, because kernels are compiled for arrays that are aligned and writable."""
    return np.frombuffer(bytearray(field), dtype)


class Decoder:
    """Reads one journal's records. Without a `run_id`, those of any run."""

    def __init__(self, source: str, kinds: Any, run_id: bytes | None) -> None:
        """`source` names the journal in errors, as in "the topic shop.clicks"."""
        self._source = source
        self._run_id = run_id
        self._decoder = msgspec.msgpack.Decoder(kinds)

    def __call__(self, offset: int, value: bytes) -> Any:
        if len(value) < _PREFIX.size or not value.startswith(_MAGIC):
            raise self.refusal(offset, "was not written by nextclick")
        _, version, run_id, checksum = _PREFIX.unpack_from(value)
        body = memoryview(value)[_PREFIX.size :]
        if not 1 <= version <= FORMAT_VERSION:
            raise self.refusal(offset, f"has format {version}, and this nextclick reads up to {FORMAT_VERSION}")
        if self._run_id not in (None, run_id):
            raise self.refusal(offset, "belongs to another run")
        if crc32(body) != checksum:
            raise self.refusal(offset, "is damaged: its checksum is wrong")
        try:
            return self._decoder.decode(body)
        except msgspec.DecodeError as error:
            raise self.refusal(offset, f"is damaged: {error}") from None

    def refusal(self, offset: int, problem: str) -> InputError:
        return InputError(f"record {offset} of {self._source} {problem}")
