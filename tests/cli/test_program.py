import signal
import subprocess
import sys

import pytest
import typer.main

from nextclick.cli.program import build_app
from nextclick.errors import InputError

COMMANDS = typer.main.get_command(build_app()).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_that_takes_one_value_refuses_a_second(name):
    options = [each for each in COMMANDS[name].params if each.param_type_name == "option"]
    single = [option for option in options if not option.multiple and not option.is_flag]
    assert single
    for option in single:
        with pytest.raises(InputError, match=f"{option.opts[0]}.* takes one value, but is given 2 times"):
            COMMANDS[name].make_context(name, [option.opts[0], "5", option.opts[-1], "10"])


def test_models_and_flags_may_be_repeated():
    context = COMMANDS["replay"].make_context("replay", ["log", "-m", "sr", "--model", "pop", "--json", "--json"])
    assert list(context.params["models"]) == ["sr", "pop"]


@pytest.mark.parametrize(("words", "switch"), [([], "--version"), (["replay"], "--json")])
def test_help_shows_no_value_for_a_switch(words, switch, capsys):
    build_app(words)([*words, "--help"], standalone_mode=False)
    shown = capsys.readouterr().out
    assert switch in shown
    assert "<bool>" not in shown


def run_with_import_hook(module, statement, prelude=""):
    """Runs `report`, and the statement when it comes to import that module."""
    program = f"""
import os, signal, sys, time
signal.signal(signal.SIGHUP, signal.SIG_DFL)
{prelude}
class Hook:
    def find_spec(self, name, *_):
        if name == {module!r}:
            sys.meta_path.remove(self)
            {statement}
sys.meta_path.insert(0, Hook())
from nextclick.cli.app import main
main()
"""
    return subprocess.run([sys.executable, "-c", program, "report", "nowhere"], capture_output=True, text=True)


@pytest.mark.parametrize(("module", "number"), [("typer", signal.SIGINT), ("polars", signal.SIGHUP)])
def test_an_interrupt_during_imports_ends_the_program_quietly(module, number):
    done = run_with_import_hook(module, f"os.kill(os.getpid(), {int(number)})")
    assert (done.returncode, done.stderr) == (130, "")


def test_a_hangup_is_ignored_under_nohup():
    done = run_with_import_hook(
        "typer", "os.kill(os.getpid(), signal.SIGHUP)", "signal.signal(signal.SIGHUP, signal.SIG_IGN)"
    )
    assert done.returncode == 2
    assert "not a run folder" in done.stderr


def test_an_eof_error_is_not_taken_for_an_interrupt():
    done = run_with_import_hook("numpy", "raise EOFError('Ran out of input')")
    assert done.returncode == 1
    assert "EOFError: Ran out of input" in done.stderr
