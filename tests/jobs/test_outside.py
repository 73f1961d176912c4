"""The user's own system in a replay: as a service, and by the lists that it logged."""

import asyncio
import json
from urllib.parse import urlsplit

import polars as pl
import pytest
from aiohttp import web

import nextclick
from nextclick.errors import InputError
from nextclick.simulator.events.times import format_time
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.simulator.scoring.intervals import Estimate
from nextclick.streams.listening import LOOPBACK, listen, url_of
from tests.streams.http.serving import service_of, serving
from tests.streams.load.services import QUERY, one_answer_service, service
from tests.support import START, log_of

CLICK = '{"session": "{session}", "item": "{item}", "time": {time}}'
HISTORY = [("h", "a", 0), ("h", "b", 1), ("h", "c", 2), ("open", "a", 90)]
CUT = format_time(START + 100_000)
VISITS = log_of(*HISTORY, ("open", "b", 101), ("s 1", "a", 102), ("open", "c", 103), ("s 1", "new", 104))


def logged(path, *lists):
    """From (session, seconds after START, items)."""
    records = [{"session": session, "time": START + round(at * 1000), "items": items} for session, at, items in lists]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return f"logged:file={path}"


def replay(log, models, **options):
    return nextclick.replay(log, models, **{"cut": CUT, "threads": 1} | options)


def graded(result, model):
    return result.predictions.filter(model=model).select("target", "items", "rank").rows()


def test_our_server_by_url_and_by_its_logged_lists_ties_with_its_bundle(shop, tmp_path):
    bundle = nextclick.train(shop, "stan", tmp_path / "bundle", test_days=0.25)
    split = split_log(shop, Rules(), Period(test_days=0.25))
    with serving(service_of(bundle)) as client:
        clicks = split.log.to_frame().tail(split.size).rows(named=True)
        served = [click | client.post("/v1/click", **click)[1] for click in clicks]
    pl.DataFrame(served).write_ndjson(tmp_path / "served.jsonl")
    with serving(service_of(bundle)) as client:
        models = {"url": f"{client.url}/v1/click", "embedded": bundle, "logged": f"logged:file={tmp_path}/served.jsonl"}
        result = nextclick.replay(shop, models, test_days=0.25, body=CLICK, list_path="items", baseline="embedded")
    assert len(graded(result, "embedded")) > 100
    for name in ("url", "logged"):
        assert graded(result, name) == graded(result, "embedded")
        assert result.summary.models[name].lift["mrr"] == Estimate(0, 0, 0)
    assert result.table.drop("model").n_unique() == 1


def test_a_service_gets_the_logs_own_clicks_one_at_a_time_and_in_order():
    received = []
    under_way = []

    async def answer(request):
        under_way.append(request)
        await asyncio.sleep(0.002)
        received.append((*request.query.values(), len(under_way)))
        under_way.pop()
        return ["c"]

    with service(answer) as url:
        replay(VISITS, [f"ours={url}/?s={{session}}&i={{items}}&t={{time}}"])
    assert received == [
        ("open", "a,b", str(START + 101_000), 1),
        ("s 1", "a", str(START + 102_000), 1),
        ("open", "a,b,c", str(START + 103_000), 1),
        ("s 1", "a,new", str(START + 104_000), 1),
    ]


def test_outside_lists_are_cut_to_k_and_otherwise_graded_as_they_came():
    async def answer(request):
        return {"b": ["b", "never clicked", "c", "a"], "a": ["new"]}.get(request.query["item"], [])

    with service(answer) as url:
        result = replay(VISITS, {"ours": url + QUERY}, k=3)
    assert graded(result, "ours") == [("c", ["b", "never clicked", "c"], 3), ("new", ["new"], 1)]
    assert result.summary.models["ours"].coverage == 3 / 4


def test_items_that_nobody_clicked_change_no_other_models_lists_or_figures(shop, tmp_path):
    clicks = shop.to_frame().rows()
    lists = [(session, (time - START) / 1000, [f"unknown {time}", item]) for session, item, time in clicks]
    beside = nextclick.replay(shop, [logged(tmp_path / "a.jsonl", *lists), "sr"])
    alone = nextclick.replay(shop, "sr")
    assert beside.summary.unlogged_clicks == 0
    assert beside.predictions.filter(model="sr").equals(alone.predictions)
    assert beside.table.filter(model="sr").equals(alone.table)
    assert beside.summary.models["sr"].intervals == alone.summary.models["sr"].intervals
    assert beside.summary.models["logged"].coverage <= 1


def test_a_click_grades_the_last_list_since_the_click_before_and_without_one_is_left_out_for_all(tmp_path):
    visit = [("s", item, 100 + 10 * at) for at, item in enumerate("abcbba")]
    ours = logged(
        tmp_path / "served.jsonl",
        ("s", 99, ["too early"]),
        ("s", 100, ["replaced"]),
        ("s", 109.999, ["b"]),
        ("other", 115, ["c"]),
        ("s", 120, ["first"]),
        ("s", 120, ["x", "b"]),
        ("s", 130, ["before the reload"]),
        ("s", 150, ["too late"]),
    )
    result = replay(log_of(*HISTORY, *visit), {"ours": ours, "pop": "pop"}, k=2)
    assert graded(result, "ours") == [("b", ["b"], 1), ("b", ["x", "b"], 2)]
    assert [target for target, *_ in graded(result, "pop")] == ["b", "b"]
    assert (result.summary.unlogged_clicks, result.summary.reloads) == (2, 1)
    page = (result.folder / "report.html").read_text()
    assert "2 of 4 clicks" in page
    assert "Logged lists favour the logged system" in page


def test_a_list_whose_time_lost_its_milliseconds_is_not_graded_on_the_click_that_caused_it(tmp_path):
    visit = [("s", "abc"[at % 3], 100.5 + 10 * at) for at in range(12)]
    ours = logged(tmp_path / "a.jsonl", *(("s", 100 + 10 * at, ["bca"[at % 3]]) for at in range(12)))
    model = replay(log_of(*HISTORY, *visit), {"ours": ours}).summary.models["ours"]
    assert (model.predictions, model.hr) == (11, 1)


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        ([("open", 5, ["a"])], "no list of ours lies between two clicks .* the test period is from"),
        ([("open", 101, ["SKU-1"])], "ours lists none of the log's items: it has ids such as 'SKU-1'"),
        ([("open", 101, [])], "every list of ours is empty"),
    ],
)
def test_logged_lists_that_could_only_miss_are_refused_and_leave_no_folder(tmp_path, lists, cause):
    with pytest.raises(InputError, match=cause):
        replay(VISITS, {"ours": logged(tmp_path / "a.jsonl", *lists)}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (lambda: web.Response(status=503, text="busy\nnow"), r"got HTTP 503: 'busy\\nnow'"),
        (lambda: {"items": ["a"]}, r"got no list of ids at --list-path \$"),
        (None, "timed out"),
    ],
)
def test_a_service_that_fails_ends_the_run_with_the_cause(tmp_path, failure, cause):
    async def answer(request):
        if request.query["item"] != "c":
            return ["a"]
        return failure() if failure else await asyncio.sleep(60)

    with service(answer) as url, pytest.raises(InputError, match=f"^request 3 to the service ours {cause}"):
        replay(VISITS, {"ours": url + QUERY}, timeout="60s" if failure else "500ms", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_service_that_is_not_there_is_named_by_its_host_alone():
    with listen(LOOPBACK, 0) as listener:
        url = url_of(listener)
    with pytest.raises(InputError, match=f"^request 1 to the service {urlsplit(url).netloc} could not connect"):
        replay(VISITS, url + "/secret" + QUERY)


def test_a_connection_that_the_service_closed_while_idle_is_opened_again():
    received = []
    with one_answer_service(received) as url:
        result = replay(log_of(("h", 1, 0), ("h", 2, 1), ("s", 2, 100), ("s", 1, 101)), {"ours": url + QUERY})
    assert (len(received), result.summary.models["ours"].hr) == (2, 1)


def test_each_service_gets_only_its_own_headers_body_and_list_path():
    seen = set()

    async def answer(request):
        seen.add((request.path, request.method, request.headers.get("X-Key")))
        return {"top": ["c"]} if request.method == "POST" else ["c"]

    with service(answer) as one, service(answer) as other:
        models = {"a": f"{one}/a", "b": f"{other}/b{QUERY}"}
        options = {"body": f"a={CLICK}", "list_path": "a=top"}
        with pytest.raises(InputError, match="say whose each header is"):
            replay(VISITS, models, header="X-Key: 1", **options)
        replay(VISITS, models, header="b=X-Key: 1", **options)
    assert seen == {("/a", "POST", None), ("/b/", "GET", "1")}


@pytest.mark.parametrize("ours", ["ours=logged:file=unread.csv", "ours=http://unasked.invalid/{item}"])
@pytest.mark.parametrize(
    "job",
    [
        lambda log, model: nextclick.replay(log, [model, "pop"], kafka="local"),
        lambda log, model: nextclick.train(log, model, "unwritten"),
        lambda log, model: nextclick.tune(log, model),
        lambda log, model: nextclick.staleness(log, model),
        lambda log, model: nextclick.stress(log, nextclick.Target(model=model)),
    ],
)
def test_a_job_that_fits_its_models_refuses_an_outside_one_before_it_reads_the_log(job, ours):
    with pytest.raises(InputError, match=r"^ours is a service or a file of logged lists, which only replay can grade"):
        job("no such log", ours)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("logged", {}, "needs the file"),
        ("logged:file=a,sesion=b", {}, "cannot take 'sesion=b'"),
        ("ours=http://unasked.invalid/", {}, "the URL of ours or --body needs the placeholder"),
        ("http://me:secret@unasked.invalid/{item}", {}, "^the URL of unasked.invalid cannot hold a password"),
        ("http://unasked.invalid/{item}", {"timeout": "0"}, "longer than zero"),
        ("pop", {"header": "A: b"}, "--header needs a service"),
    ],
)
def test_a_bad_description_is_refused_before_the_log_is_read(model, options, cause):
    with pytest.raises(InputError, match=cause):
        nextclick.replay("no such log", model, **options)
