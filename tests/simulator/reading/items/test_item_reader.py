import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.item_table import ALWAYS
from nextclick.simulator.events.times import parse_time
from nextclick.simulator.reading.items.reader import read_item_table
from nextclick.simulator.reading.options import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "items.csv").write_text(text)
        return read_item_table(tmp_path / "items.csv", ["a", "b", "007"], ReadOptions(**options)).rows

    return read


@pytest.mark.parametrize(
    "text",
    [
        "item_id,available,category,price\na,true,Tea,1234.5\nb,false,,2\n",
        "\ufeffStock\r\n\r\nSKU;In stock?;Categories;Price\r\n a ;Yes;Tea;1.234,50 €\r\n;;;\r\nb;No;n/a;2,00 €\r\n",
        "id\tavailability\tproduct_type\tprice\na\tin stock\tTea\t1,234.50 USD\nb\tout_of_stock\t\t2.00 USD\n",
        'id,sku,quantity,category,price\n1,a,"1,200",Tea,"$1,234.50"\n2,b,-1,,$2\n',
        "item,stock,category,price\na,\uff11.2E+01,Tea,\uff11234.5\nb,0.0E+00,,2\n",
        "product,sold_out,category,price\na,0,Tea,1234.5\nb,1,,2\n",
        '{"itemId":"a","inStock":true,"category":"Tea","price":1234.5}\n{"itemId":"b","inStock":false,"price":2}\n',
    ],
)
def test_usual_names_and_spellings_give_the_same_table(read, text):
    assert read(text).rows() == [("a", ALWAYS, True, "Tea", 1234.5), ("b", ALWAYS, False, None, 2.0)]


def test_rows_are_put_in_time_order_and_one_without_a_time_holds_from_the_start(read):
    rows = read("item,valid_from,stock\n007,2024-03-02 10:00,0\n007,2024-03-01 10:00,4\n007,,0\n")
    times = [ALWAYS, parse_time("2024-03-01T10:00"), parse_time("2024-03-02T10:00")]
    assert rows.select("time", "available").rows() == list(zip(times, [False, True, False], strict=True))


def test_the_logs_options_name_the_id_column_and_settle_the_times(read):
    rows = read("ref,date,price\na,01/02/2024,3\n", item_col="ref", time_format="%d/%m/%Y")
    assert rows["time"].to_list() == [parse_time("2024-02-01")]


def test_a_frame_is_read_as_a_file_is():
    frame = pl.DataFrame({"article_id": [7.0, 8.0], "category_id": [1, None], "stock": [0.0, float("nan")]})
    rows = read_item_table(frame, ["7"], ReadOptions()).rows
    assert rows.rows() == [("7", ALWAYS, False, "1", None), ("8", ALWAYS, None, None, None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "item,price\n7,1\n",
            "names none of the log's items: 'item' has ids such as '7', and the log has ids such as 'a'",
        ),
        ("", "it is empty"),
        ("item,price\n", "no rows"),
        ("thing,price\na,1\n", "no item column"),
        ("item,colour\na,red\n", "call one available, category or price"),
        ("item,available\na,yes\nb,maybe\n", "line 3, in 'available': 'maybe' does not say"),
        ("item,price\na,2\nb,free\n", "line 3, in 'price': 'free' is not a price"),
        ("item,price\na,-2\n", "is not a price"),
        ("item;price\na;1.234\nb;20\n", "'1.234' could have decimals or thousands"),
        ("item,price\na,1,50\n", "line 2 is cut off, or has more fields"),
        ("item,price,price\na,1,2\n", "two columns are called 'price'"),
        ("item,available\na,1\nb,1\na,0\n", "lines 2 and 4 disagree on whether 'a' is available"),
        ("item,time,price\na,2024-03-01,1\nb,2024-03-02,1\nb,soon,1\n", "line 4, in 'time': 'soon' is not a time"),
        ("item,time,price\na,01/02/2024,1\n", "day or the month first: write its times as"),
    ],
)
def test_a_table_that_would_be_misread_gets_one_line_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=r"^the item table .*items.csv: [^\n]*$") as refusal:
        read(text)
    assert cause in str(refusal.value)
