"""A journal in a folder: one writer appends to it, and anyone may read it meanwhile.

A segment file is named for the offset of its first record. It starts with `NXJ` and the format version. Each record
follows its length, its CRC-32 and the CRC-32 of those two, so that a damaged length is not taken for a torn write.
"""

import fcntl
import os
import struct
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from time import monotonic, sleep
from zlib import crc32

from nextclick.errors import InputError
from nextclick.simulator.stored import WriteError, whole_file, writing

FORMAT_VERSION = 1
SEGMENT_BYTES = 16 << 20

_MAGIC = b"NXJ"
_SEGMENT_HEAD = _MAGIC + bytes([FORMAT_VERSION])
_LENGTH_AND_CHECKSUM = struct.Struct("<II")
_PREFIX = struct.Struct("<III")
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class JournalFolder:
    path: Path

    def segments(self) -> list[int]:
        """The offset of each one's first record, in order."""
        return sorted(int(file.stem) for file in self.path.glob("[0-9]*.segment") if file.stem.isdecimal())

    def segment_path(self, first_offset: int) -> Path:
        return self.path / f"{first_offset:020}.segment"

    def start(self) -> int:
        """The offset of the oldest record that is left."""
        return min(self.segments(), default=0)

    def reader(self, offset: int = 0) -> "FolderReader":
        return FolderReader(self, offset)

    def read(self, start: int) -> Iterator[tuple[int, bytes]]:
        """The records from this offset on, until there are no more."""
        with closing(self.reader(start)) as reader:
            while records := reader.poll(0):
                yield from records

    def lost(self, offset: int) -> InputError:
        return InputError(f"the journal {self.path} no longer has its record {offset}")


class FolderReader:
    def __init__(self, folder: JournalFolder, offset: int) -> None:
        self.offset = offset
        """Of the next record."""
        self._folder = folder
        self._segment: _SegmentReader | None = None

    def poll(self, seconds: float) -> list[tuple[int, bytes]]:
        """The next records with their offsets, as soon as there is one."""
        deadline = monotonic() + seconds
        while not (records := self._new_records()) and monotonic() < deadline:
            sleep(_POLL_SECONDS)
        return records

    def close(self) -> None:
        if self._segment:
            self._segment.close()

    def _new_records(self) -> list[tuple[int, bytes]]:
        # Segments are listed first: one that has a successor by then is complete when it is read.
        segments = self._folder.segments()
        if not segments:
            return []
        if not self._segment:
            self._open(segments[max(0, bisect_right(segments, self.offset) - 1)])
        while segment := self._segment:
            if records := [record for record in segment.read() if record[0] >= self.offset]:
                self.offset = segment.offset
                return records
            if segment.first_offset >= segments[-1]:
                break
            self._open(segments[bisect_right(segments, segment.first_offset)])
        return []

    def _open(self, first_offset: int) -> None:
        if first_offset > self.offset:
            raise self._folder.lost(self.offset)
        self.close()
        try:
            self._segment = _SegmentReader(self._folder.segment_path(first_offset), first_offset)
        except FileNotFoundError:
            raise self._folder.lost(self.offset) from None


class FolderWriter:
    """Holds the folder until it is closed or its process ends. It first cuts off a record that a crash tore.

    A record that has been written outlasts the process. After `sync` it also outlasts a power cut.
    """

    def __init__(self, folder: JournalFolder, segment_bytes: int = SEGMENT_BYTES) -> None:
        self.end = 0
        """The offset of the next record."""
        self._folder = folder
        self._segment_bytes = segment_bytes
        self._file = -1
        self._size = 0
        with writing(folder.path):
            folder.path.mkdir(parents=True, exist_ok=True)
            self._directory = os.open(folder.path, os.O_RDONLY)
        try:
            self._lock()
            with writing(folder.path):
                self._resume()
        except BaseException:
            self.close()
            raise

    def write(self, value: bytes) -> None:
        """After a `WriteError`, such as a full disk, the journal is as it was and may be written again."""
        checked = _LENGTH_AND_CHECKSUM.pack(len(value), crc32(value))
        record = checked + crc32(checked).to_bytes(4, "little") + value
        if self._size >= self._segment_bytes:
            self.start_segment()
        try:
            written = 0
            while written < len(record):
                written += os.pwrite(self._file, record[written:], self._size + written)
        except OSError as error:
            os.ftruncate(self._file, self._size)
            raise WriteError(error.errno, error.strerror, str(self._folder.path)) from error
        self._size += len(record)
        self.end += 1

    def sync(self) -> None:
        with writing(self._folder.path):
            os.fsync(self._file)

    def start_segment(self) -> None:
        """Ends the current segment, so that all records so far can be deleted."""
        if self._size > len(_SEGMENT_HEAD):
            self.sync()
            self._create_segment()

    def delete_before(self, offset: int) -> None:
        """Deletes the segments that hold only earlier records, but never the last one."""
        for first_offset, next_first_offset in pairwise(self._folder.segments()):
            if next_first_offset <= offset:
                self._folder.segment_path(first_offset).unlink()

    def close(self) -> None:
        for descriptor in (self._file, self._directory):
            if descriptor >= 0:
                os.close(descriptor)
        self._file = self._directory = -1

    def _lock(self) -> None:
        try:
            fcntl.flock(self._directory, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"the journal {self._folder.path} is in use by another process") from None

    def _resume(self) -> None:
        segments = self._folder.segments()
        if not segments:
            self._create_segment()
            return
        path = self._folder.segment_path(segments[-1])
        with closing(_SegmentReader(path, segments[-1])) as segment:
            segment.read()
        self.end = segment.offset
        self._append_to(path, segment.size)

    def _create_segment(self) -> None:
        path = self._folder.segment_path(self.end)
        with whole_file(path) as unfinished, unfinished.open("wb", buffering=0) as file:
            file.write(_SEGMENT_HEAD)
            os.fsync(file.fileno())
        with writing(path):
            self._append_to(path, len(_SEGMENT_HEAD))
        with suppress(OSError):  # not every file system can sync a folder
            os.fsync(self._directory)

    def _append_to(self, path: Path, size: int) -> None:
        file = os.open(path, os.O_WRONLY)
        if self._file >= 0:
            os.close(self._file)
        self._file = file
        self._size = size
        os.ftruncate(file, size)


class _SegmentReader:
    def __init__(self, path: Path, first_offset: int) -> None:
        self.first_offset = first_offset
        self.offset = first_offset
        self.size = len(_SEGMENT_HEAD)
        """Of the part that has been read."""
        self._path = path
        self._file = path.open("rb", buffering=0)
        head = self._file.read(self.size)
        if head != _SEGMENT_HEAD:
            self.close()
            if head[:-1] == _MAGIC and head[-1] > FORMAT_VERSION:
                raise InputError(f"{path} is a journal segment of format {head[-1]}: upgrade nextclick to read it")
            raise InputError(f"{path} is not a journal segment")

    def read(self) -> list[tuple[int, bytes]]:
        """The whole records that are new. It stops before a last one that is torn or still being written."""
        self._file.seek(self.size)
        data = self._file.readall()
        records = []
        start = 0
        while start + _PREFIX.size <= len(data):
            length, checksum, prefix_checksum = _PREFIX.unpack_from(data, start)
            value_start = start + _PREFIX.size
            has_length = crc32(data[start : start + _LENGTH_AND_CHECKSUM.size]) == prefix_checksum
            end = value_start + length if has_length else value_start
            value = data[value_start:end]
            if not has_length or end > len(data) or crc32(value) != checksum:
                if data[end:].strip(b"\0"):  # a power cut can leave zeros after a torn record, but nothing else
                    raise InputError(f"record {self.offset} in {self._path} is damaged: its checksum is wrong")
                break
            records.append((self.offset, value))
            self.offset += 1
            start = end
        self.size += start
        return records

    def close(self) -> None:
        self._file.close()
