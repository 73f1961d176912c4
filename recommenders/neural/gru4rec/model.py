"""GRU4Rec: a session's vector is the state of a GRU that has read its clicks."""

from bisect import bisect_right

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.interface import RECENT_CLICKS, Sessions, Update, Weights
from nextclick.recommenders.neural.gru import read_sequences
from nextclick.recommenders.neural.gru4rec.config import PRESETS, SEARCH_SPACE, GRU4RecConfig
from nextclick.recommenders.neural.gru4rec.network import GruNetwork
from nextclick.recommenders.neural.gru4rec.reader import SessionReader
from nextclick.recommenders.neural.gru4rec.states import SessionStates
from nextclick.recommenders.neural.gru4rec.trainer import GRU4RecTrainer
from nextclick.recommenders.neural.networks import Tensors
from nextclick.recommenders.neural.online.model import OnlineRecommender


class GRU4Rec(OnlineRecommender[GRU4RecConfig]):
    """A recurrent network that reads the session click by click.

    With e_i for an item's vector and b_i for its bias, after the clicks x_1 ... x_t:

        h_0 = 0,  h_t = GRU(e_xt, h_(t-1)),  score(i) = e_i . h_t + b_i

    >>> from nextclick.recommenders.interface import Context
    >>> model = GRU4Rec(GRU4RecConfig(units=16, n_sample=16, batch_size=4, epochs=4))
    >>> model.fit(Update(Sessions.of([[0, 1, 2], [3, 4]] * 20), 0, 0, n_items=5), Context())
    >>> model.recommend(Sessions.of([[0, 1], [3]]), k=1).items.tolist()
    [[2], [4]]

    References: Hidasi et al., "Session-based Recommendations with Recurrent Neural Networks", ICLR 2016. Hidasi and
    Karatzoglou, "Recurrent Neural Networks with Top-k Gains for Session-based Recommendations", CIKM 2018.
    """

    config_type = GRU4RecConfig
    presets = PRESETS
    search_space = SEARCH_SPACE

    @property
    def _window(self) -> int:
        return RECENT_CLICKS

    def _trainer(self, history: Update, device: torch.device) -> GRU4RecTrainer:
        return GRU4RecTrainer(self.config, history.n_items, device)

    def _forward(self, tensors: Tensors, inputs: Tensor, lengths: np.ndarray) -> Tensor:
        layers = GruNetwork(tensors, self.config.layers).layers
        states = read_sequences(layers, inputs, lengths)
        return states.index_select(0, torch.from_numpy(np.cumsum(lengths) - 1))

    def _load(self, weights: Weights) -> None:
        """The sessions' states belong to one version of the weights, so they start afresh."""
        super()._load(weights)
        reader = SessionReader(self._tensors, self.config.layers)
        self.states = SessionStates(reader, self.rows.by_item, weights["known"])

    def _encode(self, queries: Sessions) -> np.ndarray:
        if self._learner and self._learner.state.steps:
            queries = _from_latest_before(queries, self._learner.state.stepped_at)
        return self.states.of(queries)[:, -1]

    def close(self, session_ids: np.ndarray) -> None:
        self.states.drop(session_ids)


def _from_latest_before(queries: Sessions, time: int) -> Sessions:
    """Cuts each prefix down to its last RECENT_CLICKS clicks up to `time`, and those that came later.

    So a state is rebuilt from a click that the log decides, whichever of the session's lists is asked for first.
    """
    starts = queries.starts.copy()
    times = queries.clicks["time"]
    for row in np.flatnonzero(queries.lengths > RECENT_CLICKS).tolist():
        later = bisect_right(times, time, starts[row], queries.ends[row])
        starts[row] = max(starts[row], later - RECENT_CLICKS)
    return queries._replace(starts=starts)
