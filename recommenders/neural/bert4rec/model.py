"""BERT4Rec: a session's vector is what a transformer makes of a mask placed after its last clicks."""

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.interface import Update
from nextclick.recommenders.neural.bert4rec.config import PRESETS, SEARCH_SPACE, BERT4RecConfig
from nextclick.recommenders.neural.bert4rec.examples import query_rows
from nextclick.recommenders.neural.bert4rec.trainer import BERT4RecTrainer
from nextclick.recommenders.neural.networks import Tensors
from nextclick.recommenders.neural.online.model import OnlineRecommender
from nextclick.recommenders.neural.transformer.blocks import Transformer


class BERT4Rec(OnlineRecommender[BERT4RecConfig]):
    """A bidirectional transformer, trained to fill in masked clicks.

    With e_i for an item's vector and b_i for its bias, after the clicks x_1 ... x_t:

        score(i) = e_i . Transformer(e_x1, ..., e_xt, mask)[t + 1] + b_i

    >>> from nextclick.recommenders.interface import Context, Sessions
    >>> model = BERT4Rec(BERT4RecConfig(units=16, layers=1, n_sample=16, epochs=4))
    >>> model.fit(Update(Sessions.of([[0, 1, 2], [3, 4]] * 20), 0, 0, n_items=5), Context())
    >>> model.recommend(Sessions.of([[0, 1], [3]]), k=1).items.tolist()
    [[2], [4]]

    Reference: Sun et al., "BERT4Rec: Sequential Recommendation with Bidirectional Encoder Representations from
    Transformer", CIKM 2019.
    """

    config_type = BERT4RecConfig
    presets = PRESETS
    search_space = SEARCH_SPACE

    @property
    def _window(self) -> int:
        return self.config.max_length - 1

    def _trainer(self, history: Update, device: torch.device) -> BERT4RecTrainer:
        return BERT4RecTrainer(self.config, history.n_items, device)

    def _forward(self, tensors: Tensors, inputs: Tensor, lengths: np.ndarray) -> Tensor:
        rows = query_rows(lengths)
        return Transformer(self.config, tensors, causal=False)(rows, inputs.index_select(0, rows.items.flatten()))
