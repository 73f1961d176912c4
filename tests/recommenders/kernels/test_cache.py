import ast
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numba
import pytest

import nextclick
from nextclick.recommenders.kernels import cache
from nextclick.recommenders.kernels.compiler import kernel

PACKAGE = Path(nextclick.__file__).parent


def double(number):
    return 2 * number


def compilations():
    """Calls a kernel that has only the disk to go by, as in a new process."""
    fresh = kernel(double)
    assert fresh(21) == 42
    return sum(fresh.stats.cache_misses.values())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


def test_a_kernel_is_compiled_once_for_each_type_of_argument(folder):
    assert [compilations(), compilations()] == [1, 0]
    assert kernel(double)(0.25) == 0.5
    assert compilations() == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:500] + bytes(500) + whole[1000:],
    ],
    ids=["empty", "cut off", "partly zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(folder, damage):
    compilations()
    [file] = folder.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [compilations(), compilations()] == [1, 0]


def test_kernels_run_where_no_folder_can_be_made(folder):
    folder.write_text("a file is in the way, which stops even root")
    assert [compilations(), compilations()] == [1, 1]


def test_kernels_run_for_a_user_without_a_home(monkeypatch):
    def no_home(application):
        raise RuntimeError("Could not determine home directory")

    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(cache, "user_cache_path", no_home)
    assert [compilations(), compilations()] == [1, 1]


def test_a_failed_write_leaves_nothing_behind(folder, monkeypatch):
    def fill_the_disk(path, content):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert compilations() == 1
    assert not list(folder.glob("*/*"))


def test_a_constant_two_imports_away_is_noticed_and_an_unrelated_edit_is_not(tmp_path):
    copy = tmp_path / "nextclick"
    shutil.copytree(PACKAGE / "recommenders" / "kernels", copy / "recommenders" / "kernels")
    (copy / "__init__.py").touch()
    (copy / "limits.py").write_text("RECENT_CLICKS = 200\n")
    (copy / "between.py").write_text("from nextclick.limits import RECENT_CLICKS\n")
    (copy / "model.py").write_text(
        "from nextclick.between import RECENT_CLICKS\n"
        "from nextclick.recommenders.kernels.compiler import kernel\n"
        "recent = kernel(lambda: RECENT_CLICKS)\n"
        "print(recent(), 'cached' if recent.stats.cache_hits else 'compiled')\n"
    )

    def run():
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        return subprocess.check_output([sys.executable, "-c", "import nextclick.model"], env=environment, text=True)

    assert run() == "200 compiled\n"
    (copy / "unrelated.py").write_text("RECENT_CLICKS = 1\n")
    assert run() == "200 cached\n"
    (copy / "limits.py").write_text("RECENT_CLICKS = 50\n")
    assert run() == "50 compiled\n"


def imported_files(module):
    """By Python's own parser and import system."""
    names = []
    for node in ast.walk(ast.parse(module.read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"the cache does not follow the relative import in {module}"
            names.append(node.module)
            if node.module.startswith("nextclick") and find_spec(node.module).submodule_search_locations:
                names += [f"{node.module}.{alias.name}" for alias in node.names]
    specs = [find_spec(name) for name in names if name.startswith("nextclick")]
    return {Path(spec.origin) for spec in specs if spec}


def test_every_import_of_the_package_is_followed():
    modules = [module for part in ("recommenders", "simulator", "streams") for module in (PACKAGE / part).rglob("*.py")]
    assert len(modules) > 100
    for module in modules:
        assert imported_files(module) <= cache.sources_of(module), module
