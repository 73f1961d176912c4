"""What all the neural models must do, beyond the contract that every model keeps."""

import random
from functools import cache

import numpy as np
import pytest
import safetensors.numpy
import torch

from nextclick.errors import InputError
from nextclick.recommenders.interface import NO_ITEM, NO_SESSIONS, Context, Sessions
from nextclick.recommenders.neural.hardware import find_device
from nextclick.recommenders.neural.training.adagrad import Adagrad
from nextclick.recommenders.spec import ModelSpec
from tests.recommenders.neural.support import NEURAL, ONLINE, firsts, fitted, history_of, walks

TINY = "epochs=1,units=8"
NEVER_CLICKED, NEW = 30, 31
each_model = pytest.mark.parametrize("name", NEURAL)


@cache
def tiny(name):
    return fitted(f"{name}:{TINY}", walks(200), n_items=NEW)


def same_weights(one, other):
    return all(np.array_equal(array, other.weights()[name]) for name, array in one.weights().items())


@each_model
def test_unknown_items_are_skipped_and_never_listed(name):
    prefixes = [[3, 4], [NEW, 3, NEVER_CLICKED, 4, *[NEW] * 20], [NEW, NEVER_CLICKED]]
    plain, interrupted, unknown = tiny(name).recommend(Sessions.of(prefixes), 31).items.tolist()
    assert interrupted == plain
    assert sorted(plain) == [NO_ITEM, *range(30)]
    assert unknown == [NO_ITEM] * 31


@each_model
def test_an_empty_batch_gets_no_lists(name):
    assert tiny(name).recommend(NO_SESSIONS, 5).items.shape == (0, 5)


@each_model
def test_stored_weights_give_the_same_lists_beside_a_longer_history(name):
    stored = safetensors.numpy.load(safetensors.numpy.save(tiny(name).weights()))
    restored = ModelSpec.parse(f"{name}:{TINY}").build()
    restored.restore(history_of(walks(300, n_items=50)), stored, Context())
    queries = Sessions.of(walks(50, n_items=50, seed=1))
    assert np.array_equal(restored.recommend(queries, 10).items, tiny(name).recommend(queries, 10).items)


@each_model
def test_the_seed_alone_decides_the_weights(name):
    assert same_weights(tiny(name), fitted(f"{name}:{TINY}", walks(200), NEW, threads=2))
    assert not same_weights(tiny(name), fitted(f"{name}:{TINY},seed=1", walks(200), NEW))


@each_model
def test_training_leaves_global_state_alone(name):
    def global_state():
        numpys = np.random.get_state()  # noqa: NPY002
        return torch.get_rng_state().tolist(), numpys[1].tolist(), numpys[2], random.getstate(), torch.get_num_threads()

    before = global_state()
    fitted(f"{name}:{TINY}", walks(20))
    assert global_state() == before


@each_model
def test_progress_rises_to_one_when_stopping_early(name):
    reports = []
    model = f"{name}:units=8,epochs=4,patience=1" + ",n_sample=16" * (name != "bprmf")
    fitted(model, walks(1300), progress=lambda *report: reports.append(report))
    stages, shares = zip(*reports, strict=True)
    assert stages[0].startswith("epoch 1, loss")
    assert list(shares) == sorted(shares)
    assert 0 < shares[0] < shares[-1] == 1


@each_model
def test_a_history_of_single_clicks_is_refused(name):
    with pytest.raises(InputError, match="nothing to train on"):
        fitted(name, [[0], [1], [0]])


@each_model
def test_one_pair_of_clicks_is_enough(name):
    assert firsts(fitted(f"{name}:units=8", [[0, 1]]), [0]) != [NO_ITEM]


@pytest.mark.parametrize("rate", ["gru4rec:learning_rate", "bprmf:learning_rate", "bert4rec:item_learning_rate"])
def test_divergence_is_an_error(rate):
    with pytest.raises(InputError, match="diverged"):
        fitted(f"{rate}=100,units=16,epochs=10", walks(200))


@pytest.mark.parametrize("name", ONLINE)
def test_training_works_in_plain_torch_as_on_a_gpu(name, monkeypatch):
    monkeypatch.setattr(Adagrad, "step_fused", Adagrad.step_portable)
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    model = fitted(f"{name}:units=16,n_sample=16,epochs=8,batch_size=64", [[0, 1, 2, 3], [4, 5, 6]] * 40)
    assert firsts(model, [0, 1], [4]) == [2, 5]


@pytest.mark.parametrize("device", ["cuda:99", "tpu", ""])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(InputError, match=f"no device '{device}'.*auto, cpu"):
        fitted("gru4rec", walks(5), device=device)


def test_cuda_is_used_when_present(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [str(find_device(name)) for name in ("auto", "cuda", "cuda:1", "cpu")] == ["cuda", "cuda", "cuda:1", "cpu"]
