"""How alike a candidate is to the session's items, by vectors that are learned from which items are clicked together.

Unlike the GRU it ignores the order of clicks, popularity and repeats, which other signals cover. So it has little to
learn, and does well on items with few clicks.
"""

import numpy as np

from nextclick.recommenders.hybrid.signals.session import write_own_items
from nextclick.recommenders.interface import NO_ITEM, Context, Sessions, Update
from nextclick.recommenders.kernels.compiler import compiled
from nextclick.recommenders.kernels.rows import prefetch_row
from nextclick.recommenders.neural.sequences import prefixes

SIGNALS = (
    "cosine to the session",
    "cosine to the last item",
    "cosine to the item before",
    "cosine to the nearest of the session's items",
)

_UNITS = 128
_WEIGHTS = (0.75 ** np.arange(8)).astype(np.float32)
"""Of the session's distinct items in its vector, newest first."""
_SHARPNESS = 12
_EPOCHS = 3
_BATCH = 256
_LEARNING_RATE = 0.15
_INITIAL_SPREAD = 0.1

NO_VECTORS = np.zeros((0, _UNITS), np.float32)


def train_vectors(history: Update, seed: int, context: Context) -> np.ndarray:
    """float32[items, units]: a vector of length 1 for each item, or of zeros if it was not trained on.

    Each session is read forwards and backwards. With s for the weighted sum of the vectors of its items so far,

        P(the next new item is i) is proportional to clicks(i) * exp(12 * cos(s, vector of i))

    The softmax is over the batch's targets, and as many items drawn by the square root of their clicks.
    """
    random = np.random.default_rng(seed)
    sessions = history.sessions
    own, targets, newness = _examples(sessions)
    vectors = np.zeros((history.n_items, _UNITS), np.float32)
    if not len(targets):
        return vectors
    clicks = np.bincount(sessions.clicks["item"], minlength=history.n_items)
    known = np.flatnonzero(clicks)
    vectors[known] = _INITIAL_SPREAD * random.standard_normal((len(known), _UNITS), np.float32)
    squares = np.zeros(history.n_items, np.float32)
    chances = np.sqrt(clicks) / np.sqrt(clicks).sum()
    # How much rarer an item is among the drawn ones than among the targets.
    shortfalls = (clicks / clicks.sum() / np.maximum(chances, 1e-30)).astype(np.float32)
    for epoch in range(_EPOCHS):
        context.progress("training the item vectors", epoch / _EPOCHS)
        order = np.argsort(random.random(len(targets)) + newness / 2)  # so that the newest sessions have the last word
        drawn = random.choice(history.n_items, len(targets), p=chances).astype(np.int32)
        for batch in np.array_split(order, len(order) // _BATCH + 1):
            items = np.concatenate([targets[batch], drawn[batch]])
            priors = np.concatenate([np.ones(len(batch), np.float32), shortfalls[drawn[batch]]])
            _step(vectors, squares, own[batch], items, priors)
    vectors[known] /= np.linalg.norm(vectors[known], axis=1, keepdims=True)
    return vectors


def _examples(sessions: Sessions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The latest distinct items of each prefix, its next item if that is not one of them, and its newness up to 1."""
    n_clicks = len(sessions.clicks)
    backwards = Sessions(sessions.clicks[::-1].copy(), n_clicks - sessions.ends, n_clicks - sessions.starts)
    both = [prefixes(sessions), prefixes(backwards)]
    own = np.full((2, both[0].size, len(_WEIGHTS)), NO_ITEM, np.int32)
    for queries, rows in zip(both, own, strict=True):
        write_own_items(*queries, rows)
    targets = np.stack([queries.clicks["item"][queries.ends] for queries in both])
    is_new = (own != targets[:, :, None]).all(axis=2)
    return own[is_new], targets[is_new], is_new.nonzero()[1] / max(1, both[0].size)


def _step(vectors: np.ndarray, squares: np.ndarray, own: np.ndarray, items: np.ndarray, priors: np.ndarray) -> None:
    """One step down the cross-entropy. The target of `own[n]` is `items[n]`."""
    alone = items.reshape(-1, 1)
    sessions, session_lengths = _directions(vectors, own)
    choices, choice_lengths = _directions(vectors, alone)
    errors = (_SHARPNESS * sessions) @ choices.T
    np.exp(errors, out=errors)
    errors *= priors
    errors /= errors.sum(axis=1, keepdims=True)
    errors[np.diag_indices(len(own))] -= 1
    _descend(vectors, squares, own, sessions, session_lengths, errors @ choices)
    _descend(vectors, squares, alone, choices, choice_lengths, errors.T @ sessions)


@compiled(_nrt=False, fastmath={"reassoc", "contract"})
def _dot(one: np.ndarray, other: np.ndarray) -> np.float32:
    total = np.float32(0)
    for unit in range(_UNITS):
        total += one[unit] * other[unit]
    return total


@compiled(fastmath={"reassoc", "contract"})
def _directions(vectors: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `items`, the direction and the length of the weighted sum of their directions."""
    sums = np.zeros((len(items), _UNITS), np.float32)
    lengths = np.zeros(len(items), np.float32)
    for row in range(len(items)):
        for place, item in enumerate(items[row]):
            if 0 <= item < len(vectors):
                weight = _WEIGHTS[place] / (np.sqrt(_dot(vectors[item], vectors[item])) + np.float32(1e-9))
                for unit in range(_UNITS):
                    sums[row, unit] += weight * vectors[item, unit]
        lengths[row] = np.sqrt(_dot(sums[row], sums[row])) + 1e-9
        for unit in range(_UNITS):
            sums[row, unit] /= lengths[row]
    return sums, lengths


@compiled(fastmath={"reassoc", "contract"})
def _descend(
    vectors: np.ndarray,
    squares: np.ndarray,
    items: np.ndarray,
    directions: np.ndarray,
    lengths: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Takes the loss's slopes back through `_directions`, and moves the vectors by Adagrad with one rate an item."""
    to_sum = np.empty(_UNITS, np.float32)
    to_vector = np.empty(_UNITS, np.float32)
    for row in range(len(items)):
        _across(slopes[row], directions[row], 1 / lengths[row], to_sum)
        for place, item in enumerate(items[row]):
            if item != NO_ITEM:
                vector = vectors[item]
                _across(to_sum, vector, _WEIGHTS[place] / np.sqrt(_dot(vector, vector)), to_vector)
                squares[item] += _dot(to_vector, to_vector) / _UNITS
                rate = np.float32(_LEARNING_RATE / np.sqrt(squares[item] + 1e-8))
                for unit in range(_UNITS):
                    vector[unit] -= rate * to_vector[unit]


@compiled(_nrt=False, fastmath={"reassoc", "contract"})
def _across(slope: np.ndarray, vector: np.ndarray, scale: float, result: np.ndarray) -> None:
    """Writes the part of `slope` that is at right angles to `vector`, scaled. The rest would not turn it."""
    along = _dot(slope, vector) / _dot(vector, vector)
    for unit in range(_UNITS):
        result[unit] = np.float32(scale) * (slope[unit] - along * vector[unit])


def describe_likeness(vectors: np.ndarray, own: np.ndarray, candidates: np.ndarray, signals: np.ndarray) -> None:
    """Writes into zeroed `signals[SIGNALS, query, candidate]`. `own` has the distinct items, newest first."""
    own = np.ascontiguousarray(own[:, : len(_WEIGHTS)])
    _write_cosines(vectors, own, _directions(vectors, own)[1], candidates, signals)


@compiled(_nrt=False, fastmath={"reassoc", "contract"})
def _write_cosines(
    vectors: np.ndarray, own: np.ndarray, lengths: np.ndarray, candidates: np.ndarray, signals: np.ndarray
) -> None:
    for query in range(len(own)):
        if lengths[query] < 1e-6:  # none of its items has a vector
            continue
        for item in candidates[query]:
            prefetch_row(vectors, item)
        for column, candidate in enumerate(candidates[query]):
            if not 0 <= candidate < len(vectors):
                continue
            total = np.float32(0)
            nearest = np.float32(0)
            for place, item in enumerate(own[query]):
                if item == NO_ITEM:
                    break
                if item < len(vectors):
                    cosine = _dot(vectors[item], vectors[candidate])
                    total += _WEIGHTS[place] * cosine
                    nearest = max(nearest, cosine)
                    if place < 2:
                        signals[1 + place, query, column] = _stretched(cosine)
            signals[0, query, column] = _stretched(total / lengths[query])
            signals[3, query, column] = _stretched(nearest)


@compiled(_nrt=False)
def _stretched(cosine: np.float32) -> np.float32:
    """The ranker sees a signal's logarithm, so this is roughly an exponential. It keeps 0, for unknown items, at 0."""
    base = np.float32(1) + max(cosine, np.float32(0))
    fourth_power = (base * base) * (base * base)
    return fourth_power * fourth_power * fourth_power - np.float32(1)
