"""GRU4Rec's view of the candidates. Importing this loads torch."""

import numpy as np

from nextclick.recommenders.hybrid.signals.shares import WHOLE
from nextclick.recommenders.interface import NO_ITEM, Sessions
from nextclick.recommenders.kernels.compiler import compiled
from nextclick.recommenders.neural.gru4rec.config import GRU4RecConfig
from nextclick.recommenders.neural.gru4rec.model import GRU4Rec
from nextclick.recommenders.neural.hardware import one_torch_thread

_EPOCHS = 5


class Gru(GRU4Rec):
    def __init__(self, seed: int) -> None:
        super().__init__(GRU4RecConfig(epochs=_EPOCHS, patience=0, seed=seed))

    def describe(self, queries: Sessions, candidates: np.ndarray, signals: np.ndarray) -> None:
        """Writes into zeroed `signals[2, query, candidate]`: the GRU's chance, and the likeness to the session."""
        with one_torch_thread():
            vectors = np.ascontiguousarray(self._encode(queries))
        table, known = self.weights()["items"], self.weights()["known"]
        _describe(vectors, table, known, candidates, signals[0], signals[1])


@compiled(fastmath={"reassoc", "contract"})
def _describe(
    vectors: np.ndarray,
    table: np.ndarray,
    known: np.ndarray,
    candidates: np.ndarray,
    chances: np.ndarray,
    likeness: np.ndarray,
) -> None:
    """Items that the GRU was not trained on stay at zero. Likeness grows with the cosine to the session's vector."""
    units = vectors.shape[1]
    for query, vector in enumerate(vectors):
        scores, norm = np.full(candidates.shape[1], -np.inf), np.sqrt((vector * vector).sum())
        for column, item in enumerate(candidates[query]):
            if norm and item != NO_ITEM and item < len(known) and known[item]:
                product, square = np.float32(0), np.float32(1e-12)
                for unit in range(units):
                    product += vector[unit] * table[item, unit]
                    square += table[item, unit] * table[item, unit]
                scores[column] = product + table[item, units]
                likeness[query, column] = np.exp(2 + 6 * product / (norm * np.sqrt(square)))
        if scores.max() > -np.inf:
            odds = np.exp(scores - scores.max())
            chances[query] = odds * (8 * WHOLE / odds.sum())
