import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nextclick.streams.kafka.protocol.batch import Batch
from tests.replays import splits


def plain(clicks):
    return [field.tolist() if isinstance(field, np.ndarray) else field for field in clicks]


@given(splits(), st.floats(0, 1))
def test_a_batch_splits_and_joins_with_each_new_item_in_its_own_part(split, share):
    first, end = split.first_seq, len(split.log)
    middle = first + int(share * split.size)
    whole = Batch(split.events(first, end), np.arange(split.size, dtype=float))
    parts = whole.split(middle - first)
    assert [plain(part.clicks) for part in parts] == [
        plain(split.events(first, middle)),
        plain(split.events(middle, end)),
    ]
    joined = Batch.of([part.as_frame() for part in parts])
    assert (plain(joined.clicks), joined.due.tolist()) == (plain(whole.clicks), whole.due.tolist())
