import json
import subprocess

import pytest

from nextclick.errors import InputError
from nextclick.streams.kafka.producer.plain_json import clicks_to_export, prepare_topic
from tests.kafka_fixtures import require_program
from tests.support import nextclick


def kcat(broker, topic, *arguments, **options):
    require_program("kcat")
    return subprocess.check_output(["kcat", "-b", broker, "-t", topic, *arguments], text=True, timeout=60, **options)


def records_in(broker, topic):
    return [json.loads(line) for line in kcat(broker, topic, "-C", "-e", "-q", "-J").splitlines()]


def test_kcat_reads_every_lap_with_each_session_in_order_where_java_would_put_it(topics, kafka_broker, shop, shop_csv):
    arguments = ["--format=json", "--topic", topics.name, "--partitions=3", "--laps=2", "--json"]
    done = nextclick("produce", shop_csv, "--kafka", kafka_broker, *arguments)
    assert json.loads(done.stdout) == {"topic": topics.name, "clicks": 2 * len(shop)}

    records, sessions, expected = records_in(kafka_broker, topics.name), {}, {}
    for record in records:
        click = json.loads(record["payload"])
        assert click["session"] == record["key"]
        sessions.setdefault(click["session"], []).append((click["item"], click["time"]))
    for suffix, shift in [("", 0), ("~2", shop.times[-1] - shop.times[0] + 1)]:
        for session, item, time in shop.to_frame().iter_rows():
            expected.setdefault(session + suffix, []).append((item, time + shift))
    assert sessions == expected

    # librdkafka's murmur2 is its copy of Java's partitioner.
    topics.connection.create_topic(java := f"{topics.name}-java", 3, None)
    keys = "".join(f"{session}:x\n" for session in sessions)
    kcat(kafka_broker, java, "-P", "-K:", "-X", "partitioner=murmur2", input=keys)
    theirs = records_in(kafka_broker, java)
    assert {(r["key"], r["partition"]) for r in records} == {(r["key"], r["partition"]) for r in theirs}


def test_a_cut_picks_the_test_period(shop, split):
    assert [clicks_to_export(shop, options).size for options in ({}, {"test_days": 1})] == [len(shop), split.size]


def test_a_runs_topic_is_refused(topics):
    topics.create(None)
    with pytest.raises(InputError, match="belongs to the run"):
        prepare_topic(topics.connection, topics.clicks.name, None, None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 5}, "leave out -k"),
        ({"tick": "5m", "frozen": True, "test_days": 1}, "leave out --frozen, --tick"),
        ({"keep": "3d", "score": "last"}, "leave out --keep, --score"),
        ({"exclude": "seen", "fill": "none"}, "leave out --exclude, --fill"),
        ({"gap": "5m"}, "--gap needs --collapse-repeats"),
        ({"min_item_support": 2}, "only under --protocol published"),
        ({"max_session_clicks": 5}, "applies to a test period"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(shop, options, cause):
    with pytest.raises(InputError, match=cause):
        clicks_to_export(shop, options)


def test_options_that_choose_the_clicks_are_taken(shop):
    def size(**options):
        return clicks_to_export(shop, options).size

    assert size(collapse_repeats=True) < size(collapse_repeats=True, gap="1s")
    assert size(test_days=1, max_session_clicks=5) < size(test_days=1)
    assert size(protocol="published", min_item_support=30) < size(protocol="published")


def test_a_topic_that_exists_cannot_be_given_another_shape(topics):
    prepare_topic(topics.connection, topics.name, 2, 1)
    with pytest.raises(InputError, match="with 2 partitions"):
        prepare_topic(topics.connection, topics.name, 3, None)
    with pytest.raises(InputError, match="leave out --replication-factor"):
        prepare_topic(topics.connection, topics.name, None, 3)


def test_options_of_the_other_format_are_refused(shop_csv, kafka_broker):
    done = nextclick("produce", shop_csv, "--kafka", kafka_broker, "--run=a", "--loop")
    assert (done.returncode, "only JSON takes" in done.stderr) == (2, True)
