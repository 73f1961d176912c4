import errno
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nextclick.errors import InputError
from nextclick.simulator.stored import FolderDraft, WriteError, require_vacant, whole_file


def write(folder, *names):
    with FolderDraft(folder) as draft:
        for name in names:
            with draft.file(name) as path:
                path.write_text(name)


def names_in(folder):
    return sorted(path.name for path in folder.rglob("*"))


def test_a_file_that_fails_half_way_is_absent_and_named(tmp_path):
    def write_half():
        with whole_file(tmp_path / "page.html") as path:
            path.write_text("half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(WriteError) as failure:
        write_half()
    assert str(failure.value) == f"cannot write {tmp_path / 'page.html'}: No space left on device"
    assert names_in(tmp_path) == []


def test_a_disk_that_fills_while_files_are_moved_into_place_leaves_none(tmp_path, monkeypatch):
    rename = Path.rename

    def rename_only_the_first(source, target):
        if source.name != "first":
            raise OSError(errno.ENOSPC, "No space left on device")
        rename(source, target)

    monkeypatch.setattr(Path, "rename", rename_only_the_first)
    with pytest.raises(WriteError, match="out/second"):
        write(tmp_path / "out", "first", "second")
    assert names_in(tmp_path) == []


def test_a_folder_is_refused_while_a_job_writes_to_it(tmp_path):
    with FolderDraft(tmp_path) as draft:
        with draft.file("mine") as path:
            path.write_text("")
        for claim in (require_vacant, FolderDraft):
            with pytest.raises(InputError, match="another job is writing"):
                claim(tmp_path)
    assert names_in(tmp_path) == ["mine"]


def test_what_a_killed_job_left_does_not_block_the_retry(tmp_path):
    program = f"""
import os, pathlib
from nextclick.simulator.stored import FolderDraft
draft = FolderDraft(pathlib.Path({str(tmp_path)!r}))
(draft.scratch / "half").write_text("")
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert names_in(tmp_path) == [".unfinished", "half"]
    require_vacant(tmp_path)
    write(tmp_path, "whole")
    assert names_in(tmp_path) == ["whole"]
