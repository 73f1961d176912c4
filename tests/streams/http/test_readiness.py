"""A kernel that is first needed under traffic holds up every request while it compiles."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest.mock import patch

from nextclick.recommenders.kernels.cache import KernelCache
from nextclick.streams.http.messages import Prefix
from tests.streams.http.serving import in_batches, replayed_clicks, service_of


def kernels_loaded_under_traffic(bundle, clicks):
    """Gives their modules, and the number of lists graded."""
    service = service_of(bundle, keep="2h")
    with patch.object(KernelCache, "load_overload", autospec=True, side_effect=KernelCache.load_overload) as load:
        in_batches(service, clicks[:100], 1)
        in_batches(service, clicks[100:], 32)
        service.recommend([Prefix([clicks[0][1]])])
        service.keep_time()
    (model,) = service.totals.figures().models.values()
    return [call.args[0].cache_path.name for call in load.call_args_list], model.predictions


def test_a_server_that_is_ready_has_loaded_every_kernel(bundle, split):
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        loaded, graded = fresh.submit(kernels_loaded_under_traffic, bundle, replayed_clicks(split)).result()
    assert graded > 0
    assert loaded == []
