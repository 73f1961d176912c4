"""The one kNN kernel: recent candidates, the nearest of them, and the items that they hold.

Start at `answer`. L, p, s, q and q* are defined in `SessionKnn`.
"""

import numpy as np

from nextclick.recommenders.interface import RECENT_CLICKS
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.instructions import BLOCK, copy_block, fetch_add, prefetch
from nextclick.recommenders.kernels.ranking import item_key, rank_key, select_largest, write_best
from nextclick.recommenders.knn.layout import NO_SLOT, IndexArrays, Scratch, Weighting, item_of, position_of, slot_of

_SLOT_BITS = 31
_PORTIONS = 256  # threads take a batch in about this many portions
_LOOK_AHEAD = np.uint64(24)  # how many postings ahead to prefetch
_HALVINGS = 0.5 ** np.arange(700)  # older sessions all get the last of these, so that none underflows to zero

# Values of `Scratch.candidate_of`, where 0 means that a slot is not a candidate.
_OWN = 1  # the current session itself, which is never read back
_FIRST = 2  # the first real candidate


@hot_kernel
def open_lists(index: IndexArrays, weighting: Weighting, recent: np.ndarray, scratch: Scratch) -> tuple[int, int]:
    """Opens the posting list of each distinct item of the query, newest item first.

    Returns the number of lists, and the number of distinct items, which includes those that no session holds.
    """
    length = len(recent)
    n_lists = 0
    distinct = 0
    for position in range(length, 0, -1):
        item = recent[position - 1]["item"]
        if scratch.in_query[item]:
            continue
        scratch.in_query[item] = True
        distinct += 1
        if item < len(index.spans) and index.spans[item]["length"]:
            opened = scratch.lists[n_lists]
            span = index.spans[item]
            opened["start"] = span["start"]
            opened["end"] = span["start"] + span["length"]
            opened["weight"] = weighting.by_position[length, position]
            opened["steps_back"] = length - position + 1
            n_lists += 1
    return n_lists, distinct


@hot_kernel
def safe_cutoff(postings: np.ndarray, lists: np.ndarray, room: int) -> int:
    """A slot down to which all the lists can be read without meeting more than `room` sessions.

    Returns -1 if nothing is left to read.
    """
    unread = 0
    n_open = 0
    for opened in lists:
        unread += opened["end"] - opened["start"]
        n_open += opened["end"] > opened["start"]
    if unread <= room:
        return 0 if unread else -1
    share = max(1, room // n_open)
    cutoff = 0
    for opened in lists:
        if opened["end"] - opened["start"] >= share:
            cutoff = max(cutoff, postings[opened["end"] - share])
    return cutoff


@hot_kernel
def recent_candidates(index: IndexArrays, weighting: Weighting, lists: np.ndarray, own: int, scratch: Scratch) -> int:
    """Collects the most recent sessions in the lists, each with its overlap. Returns the index after the last.

    Rather than merge the lists, it reads them all down to a cutoff that cannot overfill the sample, and repeats.
    """
    postings = index.postings
    candidates = scratch.candidates
    candidate_of = scratch.candidate_of
    # With one list and nothing else to tell them apart, the most recent are also the nearest.
    alike = len(lists) == 1 and not (weighting.uses_prior or weighting.jaccard)
    sample_size = min(weighting.k, weighting.sample_size) if alike else weighting.sample_size
    if own != NO_SLOT:
        candidate_of[own] = _OWN
    end = np.uint32(_FIRST)
    while end < sample_size + _FIRST:
        cutoff = safe_cutoff(postings, lists, sample_size + _FIRST - int(end))
        if cutoff < 0:
            break
        for i in range(len(lists) - 1, -1, -1):  # the newest item goes last, so that its s is the one that stays
            opened = lists[i]
            unread = np.uint64(opened["end"])
            start = np.uint64(opened["start"])
            weight = opened["weight"]
            steps_back = opened["steps_back"]
            while unread > start and postings[unread - np.uint64(1)] >= cutoff:
                unread -= np.uint64(1)
                slot = postings[unread]
                prefetch(candidate_of, postings[max(unread, _LOOK_AHEAD) - _LOOK_AHEAD])
                if weighting.uses_prior:
                    prefetch(index.slots, slot)
                known = candidate_of[slot]
                place = np.uint32(known if known else end)
                end = np.uint32(end + (known == 0))
                candidate_of[slot] = place
                candidate = candidates[place]
                candidate["similarity"] += weight
                candidate["slot"] = slot
                candidate["steps_back"] = steps_back
            opened["end"] = unread
    return np.int64(end)  # type: ignore[return-value]


@hot_kernel
def weigh_candidates(slots: np.ndarray, weighting: Weighting, candidates: np.ndarray, distinct: int) -> None:
    """Turns overlaps into similarities."""
    if weighting.jaccard:
        for candidate in candidates:
            size = np.int64(slots[candidate["slot"] + 1]["start"]) - slots[candidate["slot"]]["start"]
            candidate["similarity"] /= distinct + size - candidate["similarity"]
    elif weighting.uses_prior:
        newest = 0
        for candidate in candidates:
            newest = max(newest, candidate["slot"] * (candidate["similarity"] > 0))
        most_doublings = slots[newest]["doublings"]
        for candidate in candidates:
            slot = slots[candidate["slot"]]
            halvings = min(np.uint32(most_doublings - slot["doublings"]), np.uint32(len(_HALVINGS) - 1))
            candidate["similarity"] *= slot["prior"] * _HALVINGS[halvings]


@hot_kernel
def nearest(candidates: np.ndarray, k: int, keys: np.ndarray) -> int:
    """Puts the keys of the k most similar candidates first, and returns their number. The more recent wins a tie."""
    n = np.uint64(0)
    for candidate in candidates:
        keys[n] = rank_key(candidate["similarity"], candidate["slot"], _SLOT_BITS)
        n += np.uint64(candidate["similarity"] > 0)
    return select_largest(keys[:n], k)


@hot_kernel
def gather_entries(index: IndexArrays, weighting: Weighting, keys: np.ndarray, scratch: Scratch) -> int:
    """Lays the neighbours' entries end to end, and counts them.

    A loop per neighbour would wait for memory and mispredict its end every few items. Here the loads overlap, and
    a whole block is copied whatever the session's size: the next neighbour overwrites the excess.
    """
    neighbours = scratch.neighbours[: len(keys)]
    n = 0
    for key in keys:
        prefetch(index.slots, key & ((1 << _SLOT_BITS) - 1))
    for i in range(len(keys)):
        slot = keys[i] & ((1 << _SLOT_BITS) - 1)
        neighbour = neighbours[i]
        candidate = scratch.candidates[scratch.candidate_of[slot]]
        neighbour["weight"] = candidate["similarity"] * weighting.by_steps_back[candidate["steps_back"]]
        neighbour["start"] = index.slots[slot]["start"]
        neighbour["end"] = index.slots[slot + 1]["start"]
        prefetch(index.entries, neighbour["start"])
        prefetch(index.entries, neighbour["start"] + BLOCK - 1)
    for i in range(len(keys)):
        start = neighbours[i]["start"]
        size = np.int64(neighbours[i]["end"]) - neighbours[i]["start"]
        copied = 0
        while copied < size:
            copy_block(index.entries, start + copied, scratch.entries, n + copied)
            for offset in range(BLOCK):
                scratch.owners[np.uint64(n + copied + offset)] = i
            copied += BLOCK
        n += size
    return n


@hot_kernel
def find_anchors(entries: np.ndarray, scratch: Scratch) -> None:
    """Sets each neighbour's q*.

    A neighbour's entries are newest first. So on a backward pass the last shared item written has the greatest q.
    """
    for i in range(len(entries) - 1, -1, -1):
        owner = scratch.owners[np.uint64(i)]
        entry = entries[np.uint64(i)]
        scratch.anchors[owner, np.uint8(scratch.in_query[item_of(entry)])] = position_of(entry)


@hot_kernel
def score_items(by_distance: np.ndarray, entries: np.ndarray, scratch: Scratch) -> int:
    """Sums each item's terms over the neighbours that hold it, and counts the items."""
    if len(by_distance):
        find_anchors(entries, scratch)
    scores = scratch.scores
    n = np.uint64(0)
    for i in range(len(entries)):
        owner = scratch.owners[i]
        item = item_of(entries[i])
        term = scratch.neighbours[owner]["weight"]
        if len(by_distance):
            term *= by_distance[np.uint64(abs(position_of(entries[i]) - scratch.anchors[owner, 1]))]
        scratch.scored[n] = item
        n += np.uint64((scores[item] == 0) & (term > 0))
        scores[item] += term
    return np.int64(n)  # type: ignore[return-value]


@hot_kernel
def item_keys(index: IndexArrays, idf: float, items: np.ndarray, scratch: Scratch) -> int:
    """Multiplies each score by 1 + idf * ln(sessions / clicks), and writes keys for the positive ones.

    Returns the number of keys.
    """
    n = np.uint64(0)
    for item in items:
        score = scratch.scores[item]
        scratch.scores[item] = 0
        if idf:
            score *= 1 + idf * np.log(index.n_sessions / index.item_clicks[item])
        scratch.keys[n] = item_key(score, item)
        n += np.uint64(score > 0)
    return np.int64(n)  # type: ignore[return-value]


@hot_kernel
def answer(
    index: IndexArrays,
    weighting: Weighting,
    scratch: Scratch,
    recent: np.ndarray,
    own: int,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Writes one list. `own` is the slot of the session itself, which is no candidate."""
    n_lists, distinct = open_lists(index, weighting, recent, scratch)
    end = recent_candidates(index, weighting, scratch.lists[:n_lists], own, scratch)
    candidates = scratch.candidates[_FIRST:end]
    weigh_candidates(index.slots, weighting, candidates, distinct)
    n_neighbours = nearest(candidates, weighting.k, scratch.keys)
    n_entries = gather_entries(index, weighting, scratch.keys[:n_neighbours], scratch)
    n_scored = score_items(weighting.by_distance, scratch.entries[:n_entries], scratch)
    n_keys = item_keys(index, weighting.idf, scratch.scored[:n_scored], scratch)
    write_best(scratch.keys[:n_keys], items, scores)

    # Leave the buffers zeroed for the next query.
    for candidate in candidates:
        scratch.candidate_of[candidate["slot"]] = 0
        candidate["similarity"] = 0
    if own != NO_SLOT:
        scratch.candidate_of[own] = 0
    for click in recent:
        scratch.in_query[click["item"]] = False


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
    scratch: Scratch,
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    order: np.ndarray,
    taken: np.ndarray,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Answers queries in `order`, a portion at a time, until none is left.

    Threads share `taken[0]`, the number of queries handed out.
    A query equal to the one before gets a copy of its list.
    """
    portion = len(order) // _PORTIONS + 1
    last_query = 0
    last_recent = clicks[:0]
    last_own = NO_SLOT
    while taken[0] < len(order):
        first = fetch_add(taken, portion)
        for query in order[first : first + portion]:
            session = clicks[starts[query] : ends[query]]
            recent = session[-RECENT_CLICKS:]
            own = slot_of(session, index.last_seqs)
            if own == last_own and same_items(recent, last_recent):
                for place in range(items.shape[1]):
                    items[query, place], scores[query, place] = items[last_query, place], scores[last_query, place]
            else:
                answer(index, weighting, scratch, recent, own, items[query], scores[query])
                last_query = query
                last_recent = recent
                last_own = own
