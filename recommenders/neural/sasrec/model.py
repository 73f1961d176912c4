"""SASRec: a session's vector is what a causal transformer makes of its last click."""

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.interface import Update
from nextclick.recommenders.neural.config import DropRate, Layers, LearningRate, MaxLength, SampleSize
from nextclick.recommenders.neural.networks import Dropout, Tensors, no_dropout
from nextclick.recommenders.neural.online.model import OnlineRecommender
from nextclick.recommenders.neural.sequences import places_within
from nextclick.recommenders.neural.training.autograd import CausalTrainer
from nextclick.recommenders.neural.training.random_source import RandomSource
from nextclick.recommenders.neural.transformer.blocks import Transformer, initial_tensors
from nextclick.recommenders.neural.transformer.config import SEARCH_SPACE, TransformerConfig
from nextclick.recommenders.neural.transformer.rows import PackedRows


class SASRecConfig(TransformerConfig, frozen=True):
    layers: Layers = 1
    max_length: MaxLength = 16
    dropout: DropRate = 0.4
    dropout_p_embed: DropRate = 0.2
    n_sample: SampleSize = 4096
    learning_rate: LearningRate = 0.02
    item_learning_rate: LearningRate = 0.03


class SASRec(OnlineRecommender[SASRecConfig]):
    """A transformer in which each click attends to those before it, trained to predict every next click.

    With e_i for an item's vector, b_i for its bias and p_t for a position's vector, after the clicks x_1 ... x_t:

        score(i) = e_i . CausalTransformer(e_x1 + p_1, ..., e_xt + p_t)[t] + b_i

    >>> from nextclick.recommenders.interface import Context, Sessions
    >>> model = SASRec(SASRecConfig(units=16, n_sample=16, epochs=4))
    >>> model.fit(Update(Sessions.of([[0, 1, 2], [3, 4]] * 20), 0, 0, n_items=5), Context())
    >>> model.recommend(Sessions.of([[0, 1], [3]]), k=1).items.tolist()
    [[2], [4]]

    The blocks are BERT4Rec's. Unlike the paper's, attention favours the latest clicks, and the loss is a sampled
    softmax and not one negative per click.

    Reference: Kang and McAuley, "Self-Attentive Sequential Recommendation", ICDM 2018.
    """

    config_type = SASRecConfig
    search_space = SEARCH_SPACE

    @property
    def _window(self) -> int:
        return self.config.max_length

    def _trainer(self, history: Update, device: torch.device) -> CausalTrainer:
        random = RandomSource(self.config.seed, device)
        tensors = initial_tensors(self.config, history.n_items, random, causal=True)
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
        positions = places_within(lengths)
        wanted = every_click | (positions == np.repeat(lengths - 1, lengths))
        rows = PackedRows.of(np.arange(len(inputs)), wanted, positions, lengths).to(inputs.device)
        return Transformer(self.config, tensors, drop, causal=True)(rows, inputs.index_select(0, rows.items.flatten()))
