import pytest

from nextclick.errors import InputError
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.journal.records import Frame
from tests.replays import split_at
from tests.streams.kafka.roles import produce, produce_some, write


def sessions_in(topics):
    decode = topics.clicks_decoder(topics.header())
    records = [decode(*record) for record in topics.clicks.read(0, topics.clicks.end())]
    return [session for record in records if isinstance(record, Frame) for session in record.sessions]


def test_a_restarted_producer_sends_only_what_the_topic_lacks(topics, split):
    produce_some(topics, split, 0)
    produce_some(topics, split, 100)
    assert [produce(topics, split), produce(topics, split)] == [split.size - 100, 0]
    assert sessions_in(topics) == split.events(split.first_seq, len(split.log)).sessions
    assert topics.vocabulary(topics.header()).ids == split.history.log.item_ids.to_list()


def test_another_run_cannot_take_the_name(topics, split, shop):
    produce_some(topics, split, 10)
    end = topics.clicks.end()
    for options, cause in [({"k": 5}, "another k"), ({"test_days": 2}, "another cut")]:
        with pytest.raises(InputError, match=cause):
            produce(topics, load_split(shop, options))
    assert topics.clicks.end() == end


@pytest.mark.parametrize(("name", "cause"), [("clicks", "not written by nextclick"), ("results", "already holds")])
def test_someone_elses_topic_is_left_alone(topics, split, name, cause):
    topics.create(None)
    write(getattr(topics, name), b"theirs")
    with pytest.raises(InputError, match=cause):
        produce(topics, split)
    assert topics.clicks.end() + topics.results.end() == 1


def test_a_topic_of_several_partitions_is_refused(topics, split):
    topics.connection.create_topic(topics.clicks.name, 2, None)
    with pytest.raises(InputError, match="2 partitions"):
        produce(topics, split)


def test_an_id_too_long_for_a_record_is_refused(topics):
    with pytest.raises(InputError, match="too long for Kafka"):
        produce(topics, split_at(5, (1, "A", 0), (2, "A", 5), (2, "B" * 500_000, 6)))
