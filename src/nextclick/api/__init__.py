"""The Python API. Import these names from `nextclick` itself."""

from nextclick.api.functions import experiment, inspect, replay, report, reproduce, staleness, stress, train, tune
from nextclick.api.results import ReplayResult, Result
from nextclick.errors import InputError, ModelError
from nextclick.options.log import Options
from nextclick.recommenders.interface import NO_ITEM, Config, Context, Range, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.simple import SimpleRecommender
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.models.contract import check_recommender
from nextclick.streams.load.options import Load, Target

__all__ = [
    "NO_ITEM",
    "Config",
    "Context",
    "InputError",
    "Load",
    "ModelError",
    "Options",
    "Range",
    "Ranking",
    "Recommender",
    "ReplayResult",
    "Result",
    "Sessions",
    "SimpleRecommender",
    "Target",
    "Update",
    "check_recommender",
    "experiment",
    "inspect",
    "replay",
    "report",
    "reproduce",
    "staleness",
    "stress",
    "synthetic_shop",
    "train",
    "tune",
]
