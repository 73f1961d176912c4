from contextlib import closing

import pytest

from nextclick.errors import InputError
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.supervisor import Supervisor, worker_role
from tests.streams.support import eventually


def test_a_worker_is_restarted_until_it_has_died_five_times_at_one_click(tmp_path, monkeypatch):
    (tmp_path / "python").write_text("#!/bin/sh\nkill -9 $$\n")
    (tmp_path / "python").chmod(0o755)
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))
    marks, restarts = iter([1, 2, 3, 4, 5, 6, 7, 7, 7, 7, 7]), []
    with closing(Supervisor({}, tmp_path, restarts.append)) as supervisor:
        supervisor.start(worker_role(Shard(0, 1), [], lambda shard: f"at click {next(marks)}"))
        with pytest.raises(InputError, match="died 5 times at click 7"):
            eventually(supervisor.check)
    assert len(restarts) == 10
