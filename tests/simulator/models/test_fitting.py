from numba.core import event

from nextclick.recommenders.counting.popularity import Popularity
from nextclick.simulator.models import fitting
from nextclick.simulator.models.named import name_models
from tests.replays import split_at


def test_the_loading_of_kernels_is_not_counted_as_fitting(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(fitting, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(event, "timer", lambda: clock[0])

    class FirstToLoad(Popularity):
        def fit(self, history, context):
            with event.trigger_event("numba:compiler_lock"):
                clock[0] += 90
            clock[0] += 1

    history = split_at(9, (0, "A", 0), (1, "A", 9)).history
    assert fitting.start_engine(history, name_models([FirstToLoad()]), fitting.Resources(1)).fit_seconds == [1]
