import errno
import os
from contextlib import closing

import pytest

from nextclick.errors import InputError
from nextclick.simulator.reading.segments import JournalFolder
from nextclick.simulator.stored import WriteError
from nextclick.streams.journal.folder import FolderWriter

VALUES = [b"record %d" % number for number in range(10)]


@pytest.fixture
def folder(tmp_path):
    return JournalFolder(tmp_path / "journal")


def write(folder, values, **settings):
    with closing(FolderWriter(folder, **settings)) as writer:
        for value in values:
            writer.write(value)


def test_a_reader_follows_the_writer_across_segments(folder):
    with closing(folder.reader()) as reader, closing(FolderWriter(folder, segment_bytes=50)) as writer:
        for offset, value in enumerate(VALUES):
            assert reader.poll(0) == []
            writer.write(value)
            assert reader.poll(0) == [(offset, value)]
    assert folder.segments() == [0, 3, 6, 9]
    assert list(folder.read(4)) == list(enumerate(VALUES))[4:]


@pytest.mark.parametrize("padding", [b"", bytes(100)], ids=["kill", "power cut"])
def test_a_write_torn_at_any_byte_is_cut_off(folder, padding):
    write(folder, VALUES[:2])
    whole = folder.segment_path(0).read_bytes()
    for n_lost in range(1, len(VALUES[1]) + 13):
        folder.segment_path(0).write_bytes(whole[:-n_lost] + padding)
        assert list(folder.read(0)) == [(0, VALUES[0])]
        write(folder, [b"next"])
        assert list(folder.read(0)) == [(0, VALUES[0]), (1, b"next")]


def test_damage_before_the_last_record_is_refused_and_nothing_is_cut(folder):
    write(folder, VALUES[:2])
    whole = folder.segment_path(0).read_bytes()
    for place in range(len(whole) - len(VALUES[1]) - 12):
        damaged = whole[:place] + bytes([whole[place] ^ 0x40]) + whole[place + 1 :]
        folder.segment_path(0).write_bytes(damaged)
        with pytest.raises(InputError, match=r"damaged|not a journal|upgrade"):
            write(folder, [b"next"])
        assert folder.segment_path(0).read_bytes() == damaged


def test_old_segments_can_be_deleted_and_a_lost_one_is_named(folder):
    write(folder, VALUES, segment_bytes=50)
    with closing(FolderWriter(folder)) as writer:
        writer.delete_before(5)
    assert folder.start() == 3
    folder.segment_path(6).unlink()
    for start, lost in [(2, 2), (3, 6)]:
        with pytest.raises(InputError, match=f"no longer has its record {lost}"):
            list(folder.read(start))


def test_there_is_one_writer_at_a_time(folder):
    with closing(FolderWriter(folder)), pytest.raises(InputError, match="in use"):
        FolderWriter(folder)
    write(folder, VALUES)


def test_a_full_disk_leaves_the_journal_whole(folder, monkeypatch):
    def write_some(file, data, place, pwrite=os.pwrite):
        pwrite(file, data[:-1], place)
        raise OSError(errno.ENOSPC, "No space left on device")

    with closing(FolderWriter(folder)) as writer:
        with monkeypatch.context() as patch, pytest.raises(WriteError, match="No space"):  # noqa: PT012
            patch.setattr(os, "pwrite", write_some)
            writer.write(b"a long record that does not fit")
        writer.write(b"short")
    assert list(folder.read(0)) == [(0, b"short")]
