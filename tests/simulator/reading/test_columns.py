import pytest

from nextclick.errors import InputError
from nextclick.simulator.reading import reader
from tests.simulator.reading.samples import HEADER, NOON, good_rows, items, rows

CLICK = [("s", "i", NOON * 1000)]


@pytest.mark.parametrize(
    "header",
    ["SessionId,ItemId,Time", "Session ID , Product ID , Timestamp", "visitor_id,sku,created_at", "user_id,item,ts"],
)
def test_usual_names_are_recognised(read, header):
    assert rows(read(f"{header}\ns,i,{NOON}\n")) == CLICK


def test_a_session_id_is_preferred_to_a_user_id(read):
    assert rows(read(f"user_id,session_id,item_id,time\nu,s,i,{NOON}\n")) == CLICK


def test_two_likely_columns_ask_for_a_choice(read):
    content = f"session,product_id,sku,time\ns,p,i,{NOON}\n"
    with pytest.raises(InputError, match="'product_id', 'sku': choose with --item-col"):
        read(content)
    assert rows(read(content, item_col="SKU")) == CLICK


def test_unknown_names_are_listed_with_the_options_to_pass(read):
    content = f"who,^what.*$,time\ns,i,{NOON}\n"
    with pytest.raises(InputError, match=r"'who', .*'time': pass --session-col and --item-col"):
        read(content)
    assert rows(read(content, session_col="who", item_col="^what.*$")) == CLICK


def test_columns_without_a_header_go_by_number(read):
    with pytest.raises(InputError, match="'1', '2', '3'"):
        read(f"i,s,{NOON}\n")
    assert rows(read(f"i,s,{NOON}\n", session_col="2", item_col="1", time_col="3")) == CLICK
    assert len(read("1,2,3\n4,5,6\n", session_col="1", item_col="2", time_col="3", time_format="s")) == 2


@pytest.mark.parametrize(
    ("header", "options", "cause"),
    [
        (HEADER, {"item_col": "nope"}, "--item-col 'nope' is not one of its columns"),
        (HEADER, {"item_col": "item", "session_col": "item"}, "must name different columns"),
        (HEADER, {"events": ("view",)}, "--events needs an event column"),
        ("session,item,time,item\n", {}, "two columns are called 'item'"),
    ],
)
def test_impossible_choices_are_refused(read, header, options, cause):
    with pytest.raises(InputError, match=cause):
        read(header + good_rows(2), **options)


IDS = ["007", "7", "NA", "0", "9200000033418653", "72d76fde-8bb3-4e00-8c23-a032dfed738c"]


def test_ids_come_back_as_typed(read):
    log = read(HEADER + "".join(f"{id},{id},{NOON}\n" for id in IDS))
    assert log.item_ids.to_list() == log.session_ids.to_list() == IDS


def test_spaces_around_an_id_do_not_make_another(read):
    log = read(HEADER + f"1,a b,{NOON}\n1, a b ,{NOON}\n")
    assert (log.item_ids.to_list(), items(log)) == (["a b"], ["a b", "a b"])


def test_an_overlong_id_is_refused(read):
    with pytest.raises(InputError, match="limit of 2,048 bytes") as refusal:
        read(HEADER + f"1,{'x' * 2049},{NOON}\n")
    assert "x" * 100 not in str(refusal.value)


def test_too_many_items_are_refused(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ITEMS", 6)
    with pytest.raises(InputError, match="7 items, and the limit is 6"):
        read(HEADER + good_rows(10))


def test_other_encodings_matter_only_in_ids(read):
    assert rows(read(f"session,item,time,brand\ns,i,{NOON},Nestlé\n".encode("cp1252"))) == CLICK
    with pytest.raises(InputError, match="not UTF-8"):
        read(f"{HEADER}s,é,{NOON}\ns,è,{NOON}\n".encode("cp1252"))
