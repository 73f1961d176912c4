import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, sys
import nextclick
from nextclick import inspect

if sys.argv[2] == "used":
    inspect(sys.argv[1])
with multiprocessing.get_context("fork").Pool(1) as pool:
    try:
        print(pool.apply_async(inspect, [sys.argv[1]]).get(60).summary.clicks)
    except nextclick.InputError as error:
        print(error)
"""


@pytest.mark.parametrize(("parent", "expected"), [("used", 'get_context("spawn")'), ("imported", "6000")])
def test_a_forked_child_works_or_is_told_to_spawn(shop_csv, parent, expected):
    done = subprocess.run([sys.executable, "-c", SCRIPT, shop_csv, parent], capture_output=True, text=True, timeout=120)
    assert expected in done.stdout, done.stderr
