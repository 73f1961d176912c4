"""GRU4Rec: a session's vector is the state of a GRU that has read its clicks."""

import numpy as np
import torch

from nextclick.recommenders.interface import Sessions, Update, Weights
from nextclick.recommenders.neural.base import NeuralRecommender
from nextclick.recommenders.neural.gru4rec.config import PRESETS, SEARCH_SPACE, GRU4RecConfig
from nextclick.recommenders.neural.gru4rec.network import Network
from nextclick.recommenders.neural.gru4rec.states import SessionStates
from nextclick.recommenders.neural.gru4rec.trainer import GRU4RecTrainer


class GRU4Rec(NeuralRecommender[GRU4RecConfig]):
    """A recurrent network that reads the session click by click."""

    config_type = GRU4RecConfig
    presets = PRESETS
    search_space = SEARCH_SPACE

    def _trainer(self, history: Update, device: torch.device) -> GRU4RecTrainer:
        return GRU4RecTrainer(self.config, history.n_items, device)

    def _load(self, weights: Weights) -> None:
        network = Network({name: torch.from_numpy(array) for name, array in weights.items()}, self.config.layers)
        self.states = SessionStates(network, weights["known"])

    def _encode(self, queries: Sessions) -> np.ndarray:
        return self.states.of(queries)[:, -1]

    def close(self, session_ids: np.ndarray) -> None:
        self.states.drop(session_ids)
