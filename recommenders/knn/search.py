"""The one kNN kernel. `answer` makes a list, and `search` shares out a batch of queries."""

import numpy as np

from nextclick.recommenders.interface import NO_ITEM, RECENT_CLICKS
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.crew import NO_PORTION, finish_portion, next_portion, post, posted
from nextclick.recommenders.kernels.ranking import sort_descending, write_best
from nextclick.recommenders.knn.candidates import Sample, clear, open_lists, recent_candidates
from nextclick.recommenders.knn.layout import NO_SLOT, IndexArrays, Weighting, slot_of
from nextclick.recommenders.knn.neighbours import measure_for, nearest
from nextclick.recommenders.knn.votes import Votes, gather_entries, item_keys, score_items, weigh_neighbours

# A query's sort key holds the low bits of its last three items, above its row in the batch.
_ROW_BITS = 27
_BITS_PER_ITEM = 12


@hot_kernel
def answer(
    index: IndexArrays,
    weighting: Weighting,
    sample: Sample,
    votes: Votes,
    recent: np.ndarray,
    own: int,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Writes one list. `own` is the slot of the session itself, which is no candidate."""
    n_lists, distinct = open_lists(index.spans, weighting.by_position, recent, sample)
    # With one list and nothing else to tell them apart, the most recent are also the nearest.
    alike = n_lists == 1 and weighting.overlap_alone
    sample_size = min(weighting.k, weighting.sample_size) if alike else weighting.sample_size
    wanted_slots = index.slots[:0] if weighting.overlap_alone else index.slots
    n_marks = recent_candidates(index.postings, wanted_slots, n_lists, own, sample_size, sample)

    measure = measure_for(index, weighting, distinct, n_lists, sample)
    n_neighbours = nearest(index, weighting.k, measure, n_lists, n_marks, sample)
    neighbours = sample.picked[:n_neighbours]

    weigh_neighbours(index, weighting.by_steps_back, measure, neighbours, sample)
    n_entries = gather_entries(index.slots, index.entries, neighbours, votes)
    n_scored = score_items(sample.similarities, weighting.by_distance, n_entries, sample.in_query, votes)
    n_keys = item_keys(index.items, index.n_sessions, weighting.idf, n_scored, votes)
    write_best(votes.scored[:n_keys], items, scores)
    for place in range(n_keys, len(items)):
        items[place] = NO_ITEM
        scores[place] = 0
    clear(index.postings, n_lists, own, sample)


@hot_kernel
def sort_queries(clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, keys: np.ndarray) -> None:
    """Sorted, like queries find their neighbours in the processor's cache, and equal ones lie side by side."""
    for row in range(len(starts)):
        key = 0
        for click in clicks[max(starts[row], ends[row] - 3) : ends[row]]:
            key = key >> _BITS_PER_ITEM | (click["item"] + 1) % (1 << _BITS_PER_ITEM) << 2 * _BITS_PER_ITEM
        keys[row] = key << _ROW_BITS | row
    sort_descending(keys)


@hot_kernel
def start_of(portion: int, n_portions: int, keys: np.ndarray) -> int:
    """The portions that are taken last are the smallest, so that threads finish together. None parts equal queries."""
    place = len(keys) * portion * portion // (n_portions * n_portions)
    while 0 < place < len(keys) and keys[place] >> _ROW_BITS == keys[place - 1] >> _ROW_BITS:
        place += 1
    return place


@hot_kernel
def same_items(clicks: np.ndarray, others: np.ndarray) -> bool:
    same = len(clicks) == len(others)
    for place in range(len(clicks) * same):
        same &= clicks[place]["item"] == others[place]["item"]
    return same


@hot_kernel
def search(
    index: IndexArrays,
    weighting: Weighting,
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    keys: np.ndarray,
    items: np.ndarray,
    scores: np.ndarray,
    n_portions: int,
    board: np.ndarray,
    sample: Sample,
    votes: Votes,
    is_helper: bool,
) -> None:
    """Writes a list for each query. A helper ignores the batch that it is given, and works on those of the board."""
    batch = (index, clicks, starts, ends, keys, items, scores, n_portions)
    if not is_helper:
        sort_queries(clicks, starts, ends, keys)
        post(board, batch, n_portions)
    while True:
        portion = next_portion(board, is_helper)
        if portion == NO_PORTION:
            return
        index, clicks, starts, ends, keys, items, scores, n_portions = posted(board, batch)
        last_row = 0
        last_recent = clicks[:0]
        last_own = NO_SLOT
        for key in keys[start_of(portion, n_portions, keys) : start_of(portion + 1, n_portions, keys)]:
            row = key % (1 << _ROW_BITS)
            session = clicks[starts[row] : ends[row]]
            recent = session[-RECENT_CLICKS:]
            own = slot_of(session, index.last_seqs)
            if own == last_own and same_items(recent, last_recent):
                for place in range(items.shape[1]):
                    items[row, place] = items[last_row, place]
                    scores[row, place] = scores[last_row, place]
            else:
                answer(index, weighting, sample, votes, recent, own, items[row], scores[row])
                last_row = row
                last_recent = recent
                last_own = own
        finish_portion(board)
