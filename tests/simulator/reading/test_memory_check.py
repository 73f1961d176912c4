import math

import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.reading.memory import BYTES_PER_ROW, GIB, LIMIT_VARIABLE, MemoryCheck, available_memory
from nextclick.simulator.reading.reader import read_log

MACHINE = {"proc/meminfo": f"MemTotal: {32 << 20} kB\nMemAvailable: {20 << 20} kB\nSwapFree: 0 kB\n"}


def system(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(str(content))
    return root


def test_the_tightest_cgroup_above_the_process_limits_it_and_its_file_cache_is_free(tmp_path):
    files = {"proc/self/cgroup": "0::/pod/job\n"}
    for group, limit in (("pod", 8 * GIB), ("pod/job", "max")):
        files[f"sys/fs/cgroup/{group}/memory.max"] = limit
        files[f"sys/fs/cgroup/{group}/memory.current"] = 5 * GIB
        files[f"sys/fs/cgroup/{group}/memory.stat"] = f"anon {2 * GIB}\nactive_file {GIB}\ninactive_file {2 * GIB}\n"
    assert available_memory(system(tmp_path, MACHINE | files)) == 6 * GIB


@pytest.mark.parametrize(("limit", "available"), [(4 * GIB, 3 * GIB), (2**63 - 4096, 20 * GIB)])
def test_a_container_sees_its_version_1_cgroup_at_the_top(tmp_path, limit, available):
    files = {
        "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": limit,
        "sys/fs/cgroup/memory/memory.usage_in_bytes": 2 * GIB,
        "sys/fs/cgroup/memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {GIB}\n",
    }
    assert available_memory(system(tmp_path, MACHINE | files)) == available


def test_a_system_that_does_not_say_has_no_limit(tmp_path):
    assert available_memory(tmp_path) == math.inf


@pytest.mark.parametrize("name", ["clicks.parquet", "clicks.csv"])
def test_a_log_is_refused_with_its_size_need_and_cure_only_if_it_does_not_fit(shop, tmp_path, monkeypatch, name):
    path = tmp_path / name
    getattr(shop.to_frame(), f"write_{path.suffix[1:]}")(path)
    need = len(shop) * BYTES_PER_ROW / GIB
    monkeypatch.setenv(LIMIT_VARIABLE, f"{1.2 * need:f}")
    assert len(read_log(path)) == len(shop)
    monkeypatch.setenv(LIMIT_VARIABLE, f"{0.9 * need:f}")
    with pytest.raises(InputError, match=r"it has [\d,]+ rows or more, which need about .* GiB .*available: .*--keep"):
        read_log(path)


def test_the_first_piece_of_a_long_log_is_enough_to_refuse_it(monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "8")
    with pytest.raises(InputError, match=r"300,000,000 rows or more, which need about 1\d\.\d GiB .* 8 GiB are"):
        MemoryCheck(300_000_000).check(500_000, 500_000, 0)


def test_long_first_sessions_do_not_get_a_log_of_lists_refused(monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "10")
    memory = MemoryCheck(13_000_000)
    memory.check(25_000_000, 500_000, 0)
    with pytest.raises(InputError, match="rows or more"):
        memory.check(250_000_000, 5_000_000, 0)


def test_a_limit_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "16GB")
    with pytest.raises(InputError, match="NEXTCLICK_MEMORY is a number of GiB"):
        read_log(pl.DataFrame({"session": [1], "item": [1], "time": [1_700_000_000]}))
