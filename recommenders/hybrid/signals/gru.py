"""GRU4Rec's view of the candidates. Importing this loads torch."""

import numpy as np

from nextclick.recommenders.hybrid.signals.shares import to_shares
from nextclick.recommenders.kernels.compiler import compiled
from nextclick.recommenders.kernels.rows import prefetch_row
from nextclick.recommenders.neural.gru4rec.config import GRU4RecConfig
from nextclick.recommenders.neural.gru4rec.model import GRU4Rec
from nextclick.recommenders.neural.hardware import one_torch_thread

_UNKNOWN = -1e30  # the score of an item that the GRU was not trained on
_EPOCHS = 5


class GruSignals(GRU4Rec):
    """Gives out its session vectors, so that one pass over the queries serves for both candidates and signals."""

    def __init__(self, seed: int, online: bool) -> None:
        super().__init__(GRU4RecConfig(epochs=_EPOCHS, patience=0, seed=seed, online=online))

    def propose(self, vectors: np.ndarray, k: int) -> np.ndarray:
        with one_torch_thread():
            return self.rows.items_at(self._index.top(vectors, k).items)

    def describe(self, vectors: np.ndarray, candidates: np.ndarray, signals: np.ndarray) -> None:
        """Writes each candidate's probability and cosine to the session into zeroed `signals[2, query, candidate]`."""
        probabilities, cosines = signals
        scores = np.full(candidates.shape, _UNKNOWN, np.float32)
        _compare(vectors, self.item_table, self.known, self.rows.of(candidates), scores, cosines)
        is_known = scores > _UNKNOWN
        np.multiply(np.exp(scores - scores.max(axis=1, keepdims=True)), is_known, out=probabilities)
        to_shares(probabilities)
        probabilities *= 8  # so that the ranker can tell smaller probabilities apart
        np.multiply(np.exp(2 + 6 * cosines), is_known, out=cosines)


@compiled(_nrt=False, fastmath={"reassoc", "contract"})
def _compare(
    vectors: np.ndarray,
    table: np.ndarray,
    known: np.ndarray,
    candidates: np.ndarray,
    scores: np.ndarray,
    cosines: np.ndarray,
) -> None:
    """Writes each candidate's score and cosine. It skips unknown items, and sessions that have only unknown items."""
    units = vectors.shape[1]
    for query in range(len(vectors)):
        for item in candidates[query]:
            prefetch_row(table, item)
        length = np.float32(0)
        for unit in range(units):
            length += vectors[query, unit] * vectors[query, unit]
        for column in range(candidates.shape[1]):
            item = np.uint32(candidates[query, column])  # NO_ITEM wraps past every item
            if length and item < len(known) and known[item]:
                product = np.float32(0)
                square = np.float32(1e-12)
                for unit in range(units):
                    product += vectors[query, unit] * table[item, unit]
                    square += table[item, unit] * table[item, unit]
                scores[query, column] = product + table[item, units]
                cosines[query, column] = product / np.sqrt(length * square)
