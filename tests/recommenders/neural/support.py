import numpy as np
import torch

from nextclick.recommenders.interface import Context, Sessions, Update
from nextclick.recommenders.neural.gru4rec.network import GruNetwork
from nextclick.recommenders.spec import ModelSpec

ONLINE = ["gru4rec", "bert4rec", "sasrec", "narm"]
NEURAL = [*ONLINE, "bprmf"]


def sessions_of(item_lists):
    """Real sessions, one after another, whose clicks have a `seq`."""
    sessions = Sessions.of(item_lists)
    sessions.clicks["seq"] = np.arange(len(sessions.clicks))
    return sessions


def history_of(item_lists, n_items=None):
    sessions = sessions_of(item_lists)
    return Update(sessions, 0, 0, n_items or int(sessions.clicks["item"].max()) + 1)


def walks(count, n_items=30, seed=0):
    """Sessions that mostly move one or two items up."""
    rng = np.random.default_rng(seed)
    steps = [rng.choice([1, 1, 2, 7], rng.integers(2, 8)) for _ in range(count)]
    return [((rng.integers(n_items) + np.cumsum(moves)) % n_items).tolist() for moves in steps]


def fitted(model, item_lists, n_items=None, **context):
    built = ModelSpec.parse(model).build()
    built.fit(history_of(item_lists, n_items), Context(**context))
    return built


def firsts(model, *prefixes):
    return model.recommend(Sessions.of(prefixes), 1).items[:, 0].tolist()


def gru_state(tensors, items):
    """[layer, unit]: the state of a GRU4Rec with two layers after these clicks, read one by one as in training."""
    network = GruNetwork(tensors, depth=2)
    states = torch.zeros(2, 1, len(network.layers[0].recurrent))
    for item in items:
        signal = network.inputs[[item]]
        for layer, state in zip(network.layers, states, strict=True):
            signal = state.copy_(layer.forward(signal, state).after)
    return states[:, 0].numpy()
