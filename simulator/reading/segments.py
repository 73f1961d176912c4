"""Reading a journal in a folder, which `streams.journal.folder` may be writing meanwhile.

A segment file is named for the offset of its first record. It starts with `NXJ` and the format version. Each record
follows its length, its CRC-32 and the CRC-32 of those two, so that a damaged length is not taken for a torn write.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep
from zlib import crc32

from nextclick.errors import InputError

FORMAT_VERSION = 1

_MAGIC = b"NXJ"
SEGMENT_HEAD = _MAGIC + bytes([FORMAT_VERSION])
LENGTH_AND_CHECKSUM = struct.Struct("<II")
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
        self._segment: SegmentReader | None = None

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
            self._segment = SegmentReader(self._folder.segment_path(first_offset), first_offset)
        except FileNotFoundError:
            raise self._folder.lost(self.offset) from None


class SegmentReader:
    def __init__(self, path: Path, first_offset: int) -> None:
        self.first_offset = first_offset
        self.offset = first_offset
        self.size = len(SEGMENT_HEAD)
        """Of the part that has been read."""
        self._path = path
        self._file = path.open("rb", buffering=0)
        head = self._file.read(self.size)
        if head != SEGMENT_HEAD:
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
            has_length = crc32(data[start : start + LENGTH_AND_CHECKSUM.size]) == prefix_checksum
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
