from typing import get_args

import numpy as np
import pytest
import torch

from nextclick.errors import InputError
from nextclick.recommenders.neural.gates import GatePass
from nextclick.recommenders.neural.gru4rec.batches import ParallelBatch
from nextclick.recommenders.neural.gru4rec.config import PRESETS, GRU4RecConfig
from nextclick.recommenders.neural.gru4rec.network import GruNetwork
from nextclick.recommenders.neural.gru4rec.trainer import GRU4RecTrainer
from nextclick.recommenders.neural.hardware import CPU
from nextclick.recommenders.neural.training.adagrad import Adagrad
from nextclick.recommenders.neural.training.epochs import Epoch
from nextclick.recommenders.neural.training.losses import LossName
from nextclick.recommenders.spec import ModelSpec
from tests.recommenders.neural.support import firsts, fitted, gru_state, sessions_of, walks

INPUTS = {
    "constrained": {},
    "separate": {"constrained_embedding": False, "embedding": 5},
    "one-hot": {"constrained_embedding": False},
}
NO_DROPOUT = {"dropout_p_embed": 0.0, "dropout_p_hidden": 0.0}
SMALL = "units=24,batch_size=16,n_sample=8,epochs=20,dropout_p_embed=0,dropout_p_hidden=0,learning_rate=0.1"
FORK = [[0, 2, 3], [1, 2, 4], [5, 6, 7, 8]] * 40
"""What follows item 2 depends on the click before it."""


@pytest.mark.parametrize(
    "settings",
    [f"loss={loss},bpreg=0.1" for loss in get_args(LossName)]
    + ["constrained_embedding=false", "constrained_embedding=false,embedding=12", "layers=2,momentum=0.3"],
)
def test_it_learns_what_only_the_hidden_state_can_tell(settings):
    assert firsts(fitted(f"gru4rec:{SMALL},{settings}", FORK), [0, 2], [1, 2], [5, 6]) == [3, 4, 7]


def test_a_layer_computes_what_torchs_gru_cell_does():
    [layer] = GruNetwork(GRU4RecTrainer(GRU4RecConfig(units=4), 3, CPU).tensors, 1).layers
    layer.bias.add_(torch.linspace(-1, 1, 12))
    inputs, state = torch.linspace(-1, 1, 16).view(2, 2, 4)
    expected = torch.gru_cell(inputs, state, layer.input.T, layer.recurrent.T, layer.bias[0], torch.zeros(12))
    torch.testing.assert_close(layer.forward(inputs, state).after, expected)


def states_in_training(item_lists, batch_size):
    """With the weights held still: the states after each step, and a function from a prefix to its right state."""
    config = GRU4RecConfig(units=4, layers=2, batch_size=batch_size, n_sample=2, learning_rate=1e-20, **NO_DROPOUT)
    trainer = GRU4RecTrainer(config, 9, CPU)
    steps = trainer.run(Epoch(sessions_of(item_lists), np.ones(9, np.int64), 0))

    def state_after(*items):
        return pytest.approx(gru_state(trainer.tensors, items), abs=1e-6)

    return [torch.stack(trainer.states, 1).numpy() for _ in steps], state_after


def test_state_is_reset_between_sessions():
    states, state_after = states_in_training([[0, 1, 2], [3, 4]], batch_size=1)
    assert states[2][0] == state_after(3)


def test_state_is_not_reset_mid_session_while_others_end_and_begin():
    states, state_after = states_in_training([[0, 1], [2, 3, 4, 5, 6], [7, 8], [1, 0]], batch_size=2)
    assert states[-1][0] == state_after(2, 3, 4, 5)


@pytest.mark.parametrize("inputs", INPUTS)
def test_every_gradient_equals_autograds(inputs, monkeypatch):
    trainer = GRU4RecTrainer(GRU4RecConfig(units=4, layers=2, n_sample=0, logq=0, **INPUTS[inputs]), 5, CPU)
    leaves = {name: tensor.clone().requires_grad_() for name, tensor in trainer.tensors.items()}
    before = list(torch.linspace(-1, 1, 24).view(2, 3, 4))
    trainer.states = list(before)
    batch = ParallelBatch(torch.tensor([0, 1, 0]), torch.tensor([1, 2, 4]), torch.tensor([1, 2, 3]), 1.0)
    found = {}

    def mask(rate, shape):
        return (torch.arange(shape.numel()) % 3).view(shape).float()

    def record(optimiser, gradients, rows):
        [name] = [name for name, other in trainer._optimisers.items() if other is optimiser]
        found[name] = torch.zeros(leaves[name].shape).index_add_(0, rows, gradients)

    monkeypatch.setattr(trainer._random, "dropout_mask", mask)
    monkeypatch.setattr(Adagrad, "step_fused", record)
    monkeypatch.setattr("nextclick.recommenders.neural.gru4rec.trainer.session_parallel", lambda *_: [batch])
    list(trainer.run(Epoch(sessions_of(FORK), np.ones(5, np.int64), 0)))

    network = GruNetwork(leaves, 2)
    signal = network.inputs[batch.inputs]
    for layer, state in zip(network.layers, before, strict=True):
        signal = GatePass.portable(layer.project(signal * mask(0, signal.shape)), state, state @ layer.recurrent).after
    targets = leaves["items"][batch.targets]
    scores = (signal * mask(0, signal.shape)) @ targets[:, :-1].T + targets[:, -1]
    torch.nn.functional.cross_entropy(scores, torch.arange(3), reduction="sum").backward()
    torch.testing.assert_close(found, {name: leaf.grad for name, leaf in leaves.items()})


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_train_for_a_fixed_number_of_epochs(preset):
    assert ModelSpec.parse(f"gru4rec@{preset}").parameters["patience"] == 0
    assert firsts(fitted(f"gru4rec@{preset}:epochs=1,units=8", walks(40)), [1])[0] >= 0


@pytest.mark.parametrize(
    ("settings", "cause"), [("embedding=8", "constrained_embedding=false"), ("batch_size=1,n_sample=0", "no negatives")]
)
def test_contradictory_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        ModelSpec.parse(f"gru4rec:{settings}")


def test_a_lone_session_with_no_drawn_negatives_is_refused():
    with pytest.raises(InputError, match="no negatives"):
        fitted("gru4rec:n_sample=0", [[0, 1, 2]])
