"""The `demo` job."""

from contextlib import AbstractContextManager

from nextclick.jobs.caller import SILENT, Caller
from nextclick.jobs.replay import replayed
from nextclick.options.declaration import only, with_defaults
from nextclick.options.replays import DemoOptions, ReplayOptions
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.runs.summary import Summary

MODELS = ["pop", "sr", "vsknn", "stan", "gru4rec:epochs=3"]


def replayed_demo(options: DemoOptions, caller: Caller = SILENT) -> AbstractContextManager[Summary]:
    options = with_defaults(DemoOptions, options)
    return replayed(synthetic_shop(), MODELS, only(ReplayOptions, options), caller)
