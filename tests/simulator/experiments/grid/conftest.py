import pytest

from nextclick.simulator.events.synthetic import synthetic_shop

PLUG_IN = '''
import os
import signal
from pathlib import Path

import nextclick
from {name}_draws import drawn


class Settings(nextclick.Config):
    seed: int = 0


class Lottery(nextclick.SimpleRecommender):
    """Lists the items that its seed draws. A file named for a seed makes it fail in the way that the file says."""

    config_type = Settings

    def __init__(self, config):
        self.config = config

    def add(self, session, item):
        pass

    def score(self, session):
        order = Path(__file__).with_name(f"seed{{self.config.seed}}")
        if order.exists():
            self.fail(order)
        return {{item: -place for place, item in enumerate(drawn(self.config.seed))}}

    def fail(self, order):
        how = order.read_text()
        if how == "raise":
            raise RuntimeError("no luck")
        order.unlink()
        os.kill(os.getpid(), getattr(signal, how))
'''
DRAWS = """
import functools, random

@functools.cache
def drawn(seed):
    return random.Random(seed).sample({items!r}, 20)
"""


@pytest.fixture(scope="session")
def week():
    return synthetic_shop(clicks=7000, items=100, days=7, seed=2)


@pytest.fixture(scope="session")
def home_for(week):
    def furnish(folder, name):
        """Puts clicks.csv there, and a plug-in with a seed in a module of this name."""
        week.to_frame().write_csv(folder / "clicks.csv")
        (folder / f"{name}.py").write_text(PLUG_IN.format(name=name))
        (folder / f"{name}_draws.py").write_text(DRAWS.format(items=week.item_ids.to_list()[:30]))
        return folder

    return furnish
