"""SASRec and NARM, which predict every click of a session in one pass, and the GRU that reads whole sequences."""

from functools import cache

import numpy as np
import pytest
import torch

from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.neural.gru import GruLayer, read_sequences
from nextclick.recommenders.neural.networks import input_table
from tests.recommenders.neural.support import firsts, fitted, walks

each_model = pytest.mark.parametrize("name", ["sasrec:layers=2", "narm:seed=0"])


@cache
def tiny(name):
    return fitted(f"{name},epochs=1,units=8,max_length=8,n_sample=16", walks(50))


def forward(model, sessions, **options):
    items = torch.tensor([item for session in sessions for item in session])
    lengths = np.array([len(session) for session in sessions])
    return model._forward(model._tensors, input_table(model._tensors)[items], lengths, **options).numpy()


@each_model
def test_one_pass_gives_each_click_the_vector_of_its_prefix_alone(name):
    model = tiny(name)
    sessions = walks(12, seed=1)
    prefixes = [session[:end] for session in sessions for end in range(1, len(session) + 1)]
    alone = [model.vectors(Sessions.of([prefix]))[0] for prefix in prefixes]
    np.testing.assert_allclose(forward(model, sessions, every_click=True), alone, atol=1e-5)


@each_model
def test_only_the_last_max_length_clicks_count(name):
    long, cut, shorter = tiny(name).vectors(Sessions.of([range(12), range(4, 12), range(5, 12)]))
    assert long == pytest.approx(cut, abs=1e-6)
    assert long != pytest.approx(shorter, abs=1e-6)


@pytest.mark.parametrize("name", ["sasrec", "narm"])
def test_it_learns_what_only_an_earlier_click_can_tell(name):
    model = fitted(f"{name}:units=16,n_sample=16,epochs=10", [[0, 2, 3], [1, 2, 4]] * 40)
    assert firsts(model, [0, 2], [1, 2]) == [3, 4]


@pytest.mark.parametrize("settings", ["layers=2", "constrained_embedding=false"])
def test_gru4rec_trains_live_on_the_vectors_that_it_makes_lists_from(settings):
    model = fitted(f"gru4rec:{settings},epochs=1,units=8", walks(50))
    sessions = walks(12, seed=1)
    np.testing.assert_allclose(forward(model, sessions), model.vectors(Sessions.of(sessions)), atol=1e-6)


def test_the_gradient_through_time_equals_finite_differences():
    def states(inputs, *weights):
        return read_sequences([GruLayer(*weights)], inputs, np.array([2, 4, 1, 3]))

    rng = np.random.default_rng(0)
    shapes = [(10, 2), (3, 9), (1, 9), (2, 9)]
    assert torch.autograd.gradcheck(states, [torch.from_numpy(rng.normal(size=s)).requires_grad_() for s in shapes])
