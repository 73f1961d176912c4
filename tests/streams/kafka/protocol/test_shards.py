import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from nextclick.errors import InputError
from nextclick.simulator.scoring.steps import Progress
from nextclick.streams.kafka.protocol.shards import Marks, Shard

VISITORS = [*map(str, range(3000)), "é", ""]


def marks_after(*results):
    """From (shard, shards, first click, mark)."""
    marks = Marks(Progress(0, 0, 0, 0))
    for shard, shards, first_seq, mark in results:
        marks.add(SimpleNamespace(shard=shard, shards=shards, first_seq=first_seq, mark=Progress(mark, 0, 0, 0)))
    return marks


def test_every_session_keeps_its_shard_under_another_hash_seed():
    code = f"from {Shard.__module__} import Shard; print(Shard(1, 3).owns({VISITORS}).tolist())"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "4711"})
    assert printed.decode().strip() == str(Shard(1, 3).owns(VISITORS).tolist())


def test_the_shards_share_the_sessions_out_evenly():
    owned = [shard.owns(VISITORS) for shard in Shard.all_of(3)]
    assert (sum(owned) == 1).all()
    assert all(900 < mask.sum() < 1100 for mask in owned)


def test_a_worker_goes_on_from_its_own_mark():
    marks = marks_after((0, 2, 0, 50), (1, 2, 0, 20), (0, 2, 0, 30))
    assert [marks.of(shard).next_seq for shard in Shard.all_of(2)] == [50, 20]


def test_new_shards_go_on_from_the_lowest_mark_of_the_last_complete_set():
    marks = marks_after((0, 2, 0, 50), (1, 2, 0, 20), (0, 3, 20, 90), (1, 3, 20, 80))
    assert (marks.floor.next_seq, marks.of(Shard(2, 3)).next_seq, marks.of(Shard(0, 4)).next_seq) == (20, 20, 20)


def test_a_hole_in_a_shards_results_is_refused():
    with pytest.raises(InputError, match="shard 0 of 2 are missing from click 50 to 60"):
        marks_after((0, 2, 0, 50), (0, 2, 60, 70))


@pytest.mark.parametrize(("index", "count"), [(2, 2), (-1, 2), (0, 0), (0, 1000)])
def test_there_is_no_such_shard(index, count):
    with pytest.raises(InputError, match="is from"):
        Shard(index, count)
