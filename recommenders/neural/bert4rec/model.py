"""BERT4Rec: a session's vector is what a transformer makes of a mask placed after its last clicks."""

import numpy as np
import torch

from nextclick.recommenders.interface import RECENT_CLICKS, Sessions, Update, Weights
from nextclick.recommenders.neural.base import NeuralRecommender
from nextclick.recommenders.neural.bert4rec.config import PRESETS, SEARCH_SPACE, BERT4RecConfig
from nextclick.recommenders.neural.bert4rec.examples import Rows, query_rows
from nextclick.recommenders.neural.bert4rec.network import Encoder
from nextclick.recommenders.neural.bert4rec.trainer import BERT4RecTrainer
from nextclick.recommenders.neural.hardware import CPU, side_by_side
from nextclick.recommenders.neural.sequences import known_clicks

PLACES_PER_BATCH = 1024


class BERT4Rec(NeuralRecommender[BERT4RecConfig]):
    """A bidirectional transformer, trained to fill in masked clicks."""

    config_type = BERT4RecConfig
    presets = PRESETS
    search_space = SEARCH_SPACE

    def _trainer(self, history: Update, device: torch.device) -> BERT4RecTrainer:
        return BERT4RecTrainer(self.config, history.n_items, device)

    def _load(self, weights: Weights) -> None:
        tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
        self._item_vectors = tensors["items"][:, :-1]
        self._encoder = Encoder(self.config, tensors)

    def _encode(self, queries: Sessions) -> np.ndarray:
        prefixes = known_clicks(queries.latest(RECENT_CLICKS), self._weights["known"])
        batches = query_rows(prefixes.latest(self.config.max_length - 1)).batches(PLACES_PER_BATCH, CPU)
        vectors = torch.cat(side_by_side(self._fill_masks, batches, self._threads))
        return vectors.numpy() * (prefixes.lengths > 0)[:, None]

    def _fill_masks(self, rows: Rows) -> torch.Tensor:
        return self._encoder(rows, self._item_vectors.index_select(0, rows.items.flatten()))
