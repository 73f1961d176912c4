import inspect
import subprocess
import sys

import pytest
import typer.main

import nextclick
from nextclick.cli.program import build_app

COMMANDS = typer.main.get_command(build_app()).commands
ONLY_IN_A_TERMINAL = {"as_json", "linger"}


@pytest.mark.parametrize("name", [name for name in COMMANDS if name in nextclick.__all__])
def test_a_function_shows_each_option_of_its_command(name):
    keywords = set(inspect.signature(getattr(nextclick, name)).parameters)
    if name == "stress":
        keywords -= {"target", "load"}
        keywords |= {*inspect.signature(nextclick.Target).parameters, *inspect.signature(nextclick.Load).parameters}
    assert keywords == {parameter.name for parameter in COMMANDS[name].params} - ONLY_IN_A_TERMINAL


def test_help_has_each_keywords_meaning_and_default():
    assert "k: Items per list; by default 20." in nextclick.replay.__doc__
    assert inspect.signature(nextclick.staleness).parameters["max_loss"].default == "5%"


def test_a_misspelt_keyword_is_refused_with_the_nearest(shop):
    with pytest.raises(nextclick.InputError, match="no option 'allow_hosts'; did you mean 'allow_host'"):
        nextclick.replay(shop, "pop", allow_hosts=["shop.example"])


def test_models_may_be_labelled_by_a_dict(shop):
    result = nextclick.replay(shop, {"Popular": "pop"}, port=0, allow_host="shop.example")
    assert result.table["model"].to_list() == ["Popular"]


def test_the_programs_help_imports_no_heavy_library():
    program = "import sys; from nextclick.cli.app import main\ntry: main()\nfinally: print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", program, "replay", "--help"], capture_output=True, text=True).stdout
    assert "--allow-host" in printed
    assert not {"numpy", "polars", "numba"} & set(printed.split())
