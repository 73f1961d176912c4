"""Writing a journal in a folder. `simulator.reading.segments` describes its files, and reads them."""

import os
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path
from zlib import crc32

from nextclick.errors import InputError, closing_on_failure
from nextclick.simulator.reading.segments import LENGTH_AND_CHECKSUM, SEGMENT_HEAD, JournalFolder, SegmentReader
from nextclick.simulator.stored import WriteError, lock_folder, whole_file, writing

SEGMENT_BYTES = 16 << 20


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
            in_use = InputError(f"the journal {folder.path} is in use by another process")
            self._directory = lock_folder(folder.path, in_use)
            with closing_on_failure(self):
                self._resume()

    def write(self, value: bytes) -> None:
        """After a `WriteError`, such as a full disk, the journal is as it was and may be written again."""
        checked = LENGTH_AND_CHECKSUM.pack(len(value), crc32(value))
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
        if self._size > len(SEGMENT_HEAD):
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

    def _resume(self) -> None:
        segments = self._folder.segments()
        if not segments:
            self._create_segment()
            return
        path = self._folder.segment_path(segments[-1])
        with closing(SegmentReader(path, segments[-1])) as segment:
            segment.read()
        self.end = segment.offset
        self._append_to(path, segment.size)

    def _create_segment(self) -> None:
        path = self._folder.segment_path(self.end)
        with whole_file(path) as unfinished, unfinished.open("wb", buffering=0) as file:
            file.write(SEGMENT_HEAD)
            os.fsync(file.fileno())
        with writing(path):
            self._append_to(path, len(SEGMENT_HEAD))
        with suppress(OSError):  # not every file system can sync a folder
            os.fsync(self._directory)

    def _append_to(self, path: Path, size: int) -> None:
        file = os.open(path, os.O_WRONLY)
        if self._file >= 0:
            os.close(self._file)
        self._file = file
        self._size = size
        os.ftruncate(file, size)
