import pytest

from nextclick.errors import InputError
from nextclick.simulator.models.named import name_models
from nextclick.simulator.replaying.embedded import evaluate, open_run
from nextclick.simulator.runs.summary import Summary
from nextclick.streams.kafka.monitor.folder import drafting
from tests.streams.support import ONE_THREAD


def test_a_rerun_replaces_a_partial_result_but_never_a_fuller_one(split, tmp_path):
    models, partial = name_models(["pop"]), []
    for is_whole in (False, True, False):
        with drafting(tmp_path, "a") as draft:
            evaluate(split, models, ONE_THREAD, draft) if is_whole else open_run(split, models, draft).finish()
        partial.append(Summary.read(tmp_path).partial)
    assert partial == [True, False, False]


def test_a_folder_in_use_or_of_another_run_is_refused(tmp_path):
    with drafting(tmp_path, "a"), pytest.raises(InputError, match="another monitor"), drafting(tmp_path, "a"):
        pass
    with pytest.raises(InputError, match="another run"), drafting(tmp_path, "b"):
        pass


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="other files"), drafting(tmp_path, "a"):
        pass
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]
