import polars as pl

from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import DAY
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import FULL_SPEED
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.streams.kafka.answers import read_answers
from nextclick.streams.kafka.cluster import running_cluster
from nextclick.streams.kafka.deployment import Deployment
from nextclick.streams.kafka.producer.frames import send_split
from tests.replays import served_ids
from tests.streams.http.serving import service_of, serving
from tests.streams.support import ONE_THREAD, saved_bundle


def test_one_prefix_gets_one_list_embedded_on_kafka_and_over_http(shop, tmp_path, kafka_broker, run_name):
    prefix, cut = shop.item_ids.gather([5, 0, 17, 0, 3]).to_list(), int(shop.times[-1]) + DAY
    clicks = pl.DataFrame({"session": "asked", "item": prefix, "time": [cut] * len(prefix)})
    log = Log.from_frame(shop.to_frame().vstack(clicks))
    split = split_log(log, Rules(frozen=True), Period(cut=cut))
    embedded = served_ids(split, "stan")

    deployment = Deployment(kafka_broker, run=run_name)
    with running_cluster(split, name_models(["stan"]), ONE_THREAD, deployment, print) as cluster:
        send_split(cluster.writer, split, FULL_SPEED)
        on_kafka = [answer.lists["stan"] for answer in read_answers(kafka_broker, run_name)]

    with serving(service_of(saved_bundle(tmp_path / "stan", split, "stan"), clock="wall")) as client:
        clicked = [client.post("/v1/click", session="asked", item=item)[1]["items"] for item in prefix]
        asked = [client.post("/v1/recommend", items=prefix[:length])[1]["items"] for length in range(1, 6)]

    assert embedded == on_kafka == clicked == asked
    assert len(set(map(tuple, embedded))) == len(prefix)
