"""NARM: a session's vector joins a GRU's last state with its earlier states, weighed by attention."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.interface import Range, Update
from nextclick.recommenders.neural.config import AutogradConfig, DropRate, LearningRate, MaxLength
from nextclick.recommenders.neural.gru import GruLayer, initial_layer, read_sequences
from nextclick.recommenders.neural.networks import Dropout, Tensors, no_dropout
from nextclick.recommenders.neural.online.model import OnlineRecommender
from nextclick.recommenders.neural.sequences import places_within
from nextclick.recommenders.neural.training.autograd import CausalTrainer
from nextclick.recommenders.neural.training.random_source import RandomSource


class NARMConfig(AutogradConfig, frozen=True):
    max_length: MaxLength = 19
    """The model reads a session's last so many clicks."""
    dropout_p_embed: DropRate = 0.25
    dropout_p_hidden: DropRate = 0.3
    """The share of the joined state that is dropped."""
    learning_rate: LearningRate = 0.03
    item_learning_rate: LearningRate = 0.1


class NARM(OnlineRecommender[NARMConfig]):
    """A GRU that looks back over its own states to find the session's main purpose.

    With h_j for the GRU's state after click j of t, e_i for an item's vector and b_i for its bias:

        a_j = v . sigmoid(A1 h_t + A2 h_j)
        score(i) = e_i . B [h_t; sum of a_j h_j] + b_i

    >>> from nextclick.recommenders.interface import Context, Sessions
    >>> model = NARM(NARMConfig(units=16, n_sample=16, epochs=4))
    >>> model.fit(Update(Sessions.of([[0, 1, 2], [3, 4]] * 20), 0, 0, n_items=5), Context())
    >>> model.recommend(Sessions.of([[0, 1], [3]]), k=1).items.tolist()
    [[2], [4]]

    Reference: Li et al., "Neural Attentive Session-based Recommendation", CIKM 2017.
    """

    config_type = NARMConfig
    search_space: ClassVar[dict[str, Range | list[Any]]] = {
        "units": [64, 100, 160],
        "max_length": [5, 10, 19],
        "dropout_p_embed": Range(0.0, 0.6),
        "dropout_p_hidden": Range(0.0, 0.6),
        "learning_rate": Range(0.005, 0.1, log=True),
        "item_learning_rate": Range(0.02, 0.3, log=True),
    }

    @property
    def _window(self) -> int:
        return self.config.max_length

    def _trainer(self, history: Update, device: torch.device) -> CausalTrainer:
        units = self.config.units
        random = RandomSource(self.config.seed, device)
        tensors = {
            "items": random.item_table(history.n_items, units),
            **initial_layer(0, units, units, random),
            "query": random.glorot(units, units),
            "key": random.glorot(units, units),
            "attention": random.glorot(1, units),
            "decoder": random.glorot(2 * units, units),
        }
        # As in the transformer, item vectors are passed on at first, so the untrained model ranks by likeness.
        identity = torch.eye(units, device=device)
        tensors["0.input"][:, -units:] += identity
        tensors["decoder"][:units] += identity
        return CausalTrainer(self.config, tensors, random, self._forward, self._window)

    def _forward(
        self,
        tensors: Tensors,
        inputs: Tensor,
        lengths: np.ndarray,
        drop: Dropout = no_dropout,
        *,
        every_click: bool = False,
    ) -> Tensor:
        states = read_sequences([GruLayer.of(tensors, 0)], drop(inputs, self.config.dropout_p_embed), lengths)

        # Each wanted click is paired with itself and with every earlier click of its sequence.
        wanted = np.arange(len(inputs)) if every_click else np.cumsum(lengths) - 1
        counts = places_within(lengths)[wanted] + 1
        owners = torch.from_numpy(np.repeat(np.arange(len(wanted)), counts)).to(inputs.device)
        earlier = torch.from_numpy(np.repeat(wanted, counts) - places_within(counts)).to(inputs.device)

        latest = states.index_select(0, torch.from_numpy(wanted).to(inputs.device))
        queries = (latest @ tensors["query"]).index_select(0, owners)
        keys = (states @ tensors["key"]).index_select(0, earlier)
        attention = ((queries + keys).sigmoid_() * tensors["attention"]).sum(1, keepdim=True)
        purpose = torch.zeros_like(latest).index_add_(0, owners, attention * states.index_select(0, earlier))
        return drop(torch.cat([latest, purpose], 1), self.config.dropout_p_hidden) @ tensors["decoder"]
