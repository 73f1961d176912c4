"""Availability, categories and prices, as shops and spreadsheets write them."""

import re
import unicodedata

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.reading.columns import plain
from nextclick.simulator.reading.labels import NULL_MARKERS, read_labels
from nextclick.simulator.wording import quoted

_YES = (
    "true t yes y on wahr vrai verdadero vero waar ja oui si sí available instock active enabled published"
    " lowstock limitedavailability onlineonly preorder presale backorder onbackorder"
)
_NO = (
    "false f no n off falsch faux falso onwaar nein nee non unavailable notavailable outofstock notinstock oos soldout"
    " inactive disabled draft archived deleted discontinued instoreonly"
)
_AVAILABILITY_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_QUANTITY = re.compile(r"[-+−]?[0-9][0-9.,'\s]*([eE][-+]?[0-9]+)?")  # noqa: RUF001

_NO_VALUE = (*NULL_MARKERS, "NA", "-", "\N{EN DASH}", "\N{EM DASH}")
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč|Fr\.)"
_GROUPING = r"['’\s]"  # noqa: RUF001
_WITH_POINT = r"^(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?([eE][-+]?\d+)?$"
_WITH_COMMA = r"^(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?$"


class BadValueError(InputError):
    def __init__(self, column: pl.Series, is_bad: pl.Series, problem: str) -> None:
        """Names the first value that the mask picks."""
        self.row: int = is_bad.arg_true()[0]
        super().__init__(f"{quoted(column[self.row])} {problem}")


def read_availability(column: pl.Series) -> pl.Series:
    """Boolean, from a word or from a quantity in stock. Null for an empty cell."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None) > 0
    texts = _texts(column)
    meanings = {text: _availability_of(text) for text in texts.drop_nulls().unique()}
    available = texts.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
    if (is_unknown := available.is_null() & texts.is_not_null()).any():
        raise BadValueError(
            texts, is_unknown, "does not say whether an item is available: write true, false or a quantity"
        )
    return available


def read_categories(column: pl.Series) -> pl.Series:
    numbers, texts = read_labels(column)
    return _texts(texts).gather(numbers)


def read_prices(column: pl.Series) -> pl.Series:
    """Float64. Currency signs are dropped, and nothing is converted."""
    if column.dtype.is_numeric():
        column = column.cast(pl.Float64).fill_nan(None)
        prices = column
    else:
        column = _texts(column)
        prices = _amounts(column)
    is_price = (prices.is_finite() & (prices >= 0)).fill_null(False)
    if (is_bad := column.is_not_null() & ~is_price).any():
        raise BadValueError(column, is_bad, "is not a price: write a number from 0 up, such as 1234.50, or nothing")
    return prices


def _texts(column: pl.Series) -> pl.Series:
    texts = column.cast(pl.String).str.strip_chars()
    return texts.set(texts.is_in(_NO_VALUE).fill_null(False), None)


def _availability_of(text: str) -> bool | None:
    text = unicodedata.normalize("NFKC", text)
    if _QUANTITY.fullmatch(text):
        return bool(re.match(r"\+?[0.,]*[1-9]", text))
    return _AVAILABILITY_WORDS.get(plain(re.sub(r"^https?://schema\.org/", "", text)))


def _amounts(texts: pl.Series) -> pl.Series:
    """The whole column has a decimal point or a decimal comma: whichever reads more of it."""
    bare = texts.str.normalize("NFKC").str.replace(rf"^{_CURRENCY}|{_CURRENCY}$", "").str.replace_all(_GROUPING, "")
    with_point = _numbers(bare, _WITH_POINT, grouping=",")
    with_comma = _numbers(bare, _WITH_COMMA, grouping=".")
    if with_point.count() == with_comma.count() and (differs := (with_point != with_comma).fill_null(False)).any():
        raise BadValueError(texts, differs, "could have decimals or thousands: write prices with two decimals")
    return with_point if with_point.count() >= with_comma.count() else with_comma


def _numbers(texts: pl.Series, shape: str, grouping: str) -> pl.Series:
    numbers = texts.str.replace_all(grouping, "", literal=True).str.replace(",", ".", literal=True)
    return numbers.cast(pl.Float64, strict=False).set(~texts.str.contains(shape).fill_null(False), None)
