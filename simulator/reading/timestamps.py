"""A time column of any type, as milliseconds since 1970, UTC."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.times import DAY, parse_time
from nextclick.simulator.wording import quoted

EARLIEST = parse_time("1990-01-01")
LATEST = parse_time("2100-01-01")
"""Between these two, a number's size tells its unit."""

NO_TIME = np.iinfo(np.int64).min
"""Stands for a null in an array."""

UNITS = {"s": ("seconds", 1e3), "ms": ("milliseconds", 1.0), "us": ("microseconds", 1e-3), "ns": ("nanoseconds", 1e-6)}
SPREADSHEET = "spreadsheet"
"""The format of days counted from the end of 1899, in which 1970 begins on day 25,569."""

COMPACT_HOUR = r"(199|20\d)\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])(\.0)?"
"""`YYYYMMDDHH`, which has the size of a count of seconds that ends after 2032."""

COMPACT_MINUTE = r"2\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])[0-5]\d"
"""`YYMMDDHHMM`, likewise."""

SAMPLE_SIZE = 101
CLEAR_LEAD = 0.01
"""A reading that fits this share of the rows more than the other is the right one, whatever rows follow."""

RETRY_SAMPLE_SIZE = 10_000
ASK = "pass --time-format with a pattern such as '%d/%m/%Y %H:%M:%S', or a unit (s, ms, us or ns)"
CLOCK_ALONE = r"\d\d?:\d\d[^-/]*"

# A value's shape, and its readings. Two readings make a date ambiguous until a day above 12 turns up.
DATES = {
    r"\d{4}([-/.])\d\d?\1\d\d?": ("%Y{0}%m{0}%d",),
    r"\d\d?([-/.])\d\d?\1\d{4}": ("%d{0}%m{0}%Y", "%m{0}%d{0}%Y"),
    r"\d\d?([-/ ])[A-Za-z]{3,9}\1\d{4}": ("%d{0}%B{0}%Y",),
    r"[A-Za-z]{3,9} \d\d?(,?) \d{4}": ("%B %d{0} %Y",),
    r"[A-Za-z]{3}, \d\d? [A-Za-z]{3} \d{4}": ("%a, %d %B %Y",),
    r"(?:19|20)\d{6}": ("%Y%m%d",),
}
CLOCKS = {
    r"\d\d?:\d\d:\d\d(?:\.\d+)?( ?)[AaPp][Mm]": "%I:%M:%S%.f{0}%p",
    r"\d\d?:\d\d( ?)[AaPp][Mm]": "%I:%M{0}%p",
    r"\d\d?:\d\d:\d\d,\d{3}": "%H:%M:%S,%3f",
    r"\d\d?:\d\d:\d\d(?:\.\d+)?": "%H:%M:%S%.f",
    r"\d\d?:\d\d": "%H:%M",
    r"\d{9}": "%H%M%S%3f",
    r"\d{6}": "%H%M%S",
    r"\d{4}": "%H%M",
    r"\d\d": "%H",
}
# Zone names such as EST or IST are left out: several places share each.
ZONES = {"Z": "Z", " Z": " Z", " UTC": " UTC", " GMT": " GMT", r" ?[-+]\d\d(?::?\d\d)?|z": "%#z"}

Reading = tuple[str, ...]
"""Patterns that may be mixed in one column because they cannot disagree, likeliest first."""

Parser = Callable[[pl.Expr], pl.Expr]


class Times(NamedTuple):
    values: pl.Series  # Int64, null where the time is missing, unreadable or absurd
    format: str


class TimeFormat(NamedTuple):
    name: str
    parse: Callable[[pl.Series], pl.Series]
    follows_date: bool = False
    """The column holds only the time of day."""

    def read(self, rows: pl.DataFrame) -> pl.Series:
        """Int64 for each row's `time`, and null where that is missing or unreadable. It may yet be absurd."""
        return self.parse(_time_column(rows, self.follows_date))


_NO_TIMES = TimeFormat("empty", lambda column: pl.repeat(None, len(column), dtype=pl.Int64, eager=True))


def read_times(column: pl.Series, time_format: str | None, dates: pl.Series | None = None) -> Times:
    """`dates` is used where the column holds only the time of day."""
    rows = pl.DataFrame({"time": column} if dates is None else {"time": column, "date": dates})
    found = recognise_times([rows], time_format)
    times = found.read(rows).alias(column.name)
    return Times(times.set(pl.Series(~are_plausible(times.fill_null(NO_TIME).to_numpy())), None), found.name)


def recognise_times(pieces: Iterable[pl.DataFrame], time_format: str | None) -> TimeFormat:
    """The format of a column `time`. It takes only as many pieces as it needs, which is nearly always one."""
    pieces = iter(pieces)
    for rows in pieces:
        column = _time_column(rows, follows_date=False)
        if column.dtype in (pl.Datetime, pl.Date):
            return TimeFormat("dates and times", lambda times: times.dt.epoch("ms"))
        if sample := _sample(column):
            follows_date = "date" in rows and time_format not in UNITS and _mostly(sample, rf"{CLOCK_ALONE}|\d{{6}}")
            sample = _sample(_time_column(rows, follows_date)) if follows_date else sample
            formats = [found._replace(follows_date=follows_date) for found in _formats_of(sample, time_format)]
            return formats[0] if len(formats) == 1 else _better_fit(formats, chain([rows], pieces))
    return _NO_TIMES


def are_plausible(times: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A mask. A time before 1990 is a placeholder or cut off, unless the whole log counts from zero."""
    plausible = times >= EARLIEST
    plausible &= times < LATEST
    if not plausible.all() and 2 * _total(plausible, weights) < _total(times != NO_TIME, weights):
        return (times >= 0) & (times < LATEST)
    return plausible


def _total(mask: np.ndarray, weights: np.ndarray | None) -> int:
    return int(np.count_nonzero(mask) if weights is None else weights[mask].sum())


def _time_column(rows: pl.DataFrame, follows_date: bool) -> pl.Series:
    column = rows["time"]
    if column.dtype.is_float() and column.dtype != pl.Float64:
        raise InputError(f"its times are {column.dtype}, which is too coarse for seconds: store them as 64-bit numbers")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration):
        raise InputError(f"the time column holds {column.dtype}, not times: pass --time-col")
    if follows_date:
        return rows["date"].cast(pl.String).str.strip_chars() + " " + column.cast(pl.String).str.strip_chars()
    return column if column.dtype.is_numeric() or column.dtype in (pl.Datetime, pl.Date) else column.cast(pl.String)


def _formats_of(sample: list[str], time_format: str | None) -> list[TimeFormat]:
    """One, or two if the day or the month could come first."""
    if not sample:
        return [_NO_TIMES]
    if time_format == SPREADSHEET:
        return [TimeFormat("a spreadsheet's day numbers", _read_day_numbers)]
    if time_format in UNITS:
        return [_number_format(sample, time_format)]
    if time_format is not None:
        return [_text_format((_chrono_pattern(time_format),))]
    if not _mostly(sample, COMPACT_HOUR, share=0.95) and (unit := _unit_of(sample)):
        if _mostly(sample, COMPACT_MINUTE, share=0.95):
            raise InputError(
                f"{quoted(sample[0])} could be a date or seconds since 1970: pass --time-format '%y%m%d%H%M' or s"
            )
        return [_number_format(sample, unit)]
    readings, _ = Counter(map(_readings_of, sample)).most_common(1)[0]
    if not readings:
        example = sample[len(sample) // 2]
        raise InputError(f"the format of times such as {quoted(example)} is not recognised: {_cure_for(example)}")
    return list(map(_text_format, readings))


def _better_fit(formats: list[TimeFormat], pieces: Iterator[pl.DataFrame]) -> TimeFormat:
    """The one of two that reads more rows."""
    one, other = formats
    lead = 0  # of the first
    n_rows = 0
    example = None
    for rows in pieces:
        times = one.read(rows)
        other_times = other.read(rows)
        lead += times.count() - other_times.count()
        n_rows += len(rows)
        if abs(lead) > CLEAR_LEAD * n_rows:
            break
        example = example or _time_column(rows, one.follows_date).filter(times.ne_missing(other_times)).first()
    if example and not lead:
        raise InputError(
            f"{quoted(str(example))} could have the day or the month first: "
            f"pass --time-format '{one.name}' or '{other.name}'"
        )
    return one if lead >= 0 else other


def time_advice(value: str, time_format: str, is_rare: bool) -> str:
    """What to do about a time that could not be read. Another format would only lose the rows that fit this one."""
    if is_rare:
        return f"{quoted(value)} is not like the other times ({time_format}): write all alike, or remove such rows"
    return f"if {quoted(value)} is a good time, pass --time-format"


def _cure_for(time: str) -> str:
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", time):
        return f"pass --time-format {SPREADSHEET} if they are a spreadsheet's day numbers, or a unit (s, ms, us or ns)"
    if re.fullmatch(CLOCK_ALONE, time):
        return "they have no date, so export them with it, or add a column called date"
    if re.search(r":\d\d(\.\d+)? (?!UTC|GMT|[AP]M)([A-Z]{3,5}\b|\w+/\w+)", time):
        return "zone names cannot be applied, so export them in UTC or with offsets"
    if not re.search(r"\d", time):
        return "they are no times, so name the column that has them with --time-col"
    return ASK


def _sample(column: pl.Series) -> list[str]:
    present = column.drop_nulls()
    values = present.gather_every(len(present) // SAMPLE_SIZE + 1).cast(pl.String).str.strip_chars()
    return [value for value in values.to_list() if value]


def _mostly(sample: list[str], shape: str, share: float = 0.5) -> bool:
    return sum(bool(re.fullmatch(shape, value)) for value in sample) > share * len(sample)


def _unit_of(sample: list[str]) -> str | None:
    numbers = pl.Series(sample).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    for unit, (_, length) in UNITS.items():
        if 2 * ((numbers >= EARLIEST / length) & (numbers < LATEST / length)).sum() >= len(sample):
            return unit
    return None


def _number_format(sample: list[str], unit: str) -> TimeFormat:
    if _mostly(sample, r"\d([.,]\d{1,5})?[Ee]\+\d\d"):
        raise InputError(f"a spreadsheet has rounded times such as {quoted(sample[0])}: export them again in full")
    name, length = UNITS[unit]
    return TimeFormat(f"{name} since 1970", partial(_read_numbers, length, all(map(str.isdecimal, sample))))


def _read_numbers(length: float, look_whole: bool, column: pl.Series) -> pl.Series:
    """`length` is the unit's, in milliseconds."""
    if length == 1 and column.dtype == pl.Int64:
        return column

    def number(value: pl.Expr) -> pl.Expr:
        # A float64 is exact to half a microsecond here. Adding that much keeps .277 s from becoming 276 ms.
        return (value.cast(pl.Float64, strict=False) * length + 5e-4).cast(pl.Int64, strict=False)

    def with_decimal_comma(value: pl.Expr) -> pl.Expr:
        return number(value.str.replace(",", ".", literal=True))

    def whole_number(value: pl.Expr) -> pl.Expr:
        """Quicker to parse. The clip keeps an absurd time absurd, where it would overflow."""
        return value.cast(pl.Int64, strict=False).clip(-1, LATEST) * int(length)

    quick = [whole_number] if look_whole and length >= 1 and column.dtype == pl.String else []
    return _parse(column, [*quick, number, with_decimal_comma])


def _read_day_numbers(column: pl.Series) -> pl.Series:
    days = column.cast(pl.String).str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return ((days - 25_569) * DAY).round().cast(pl.Int64, strict=False)


def _text_format(reading: Reading) -> TimeFormat:
    return TimeFormat(reading[0], partial(_read_text, reading))


def _read_text(reading: Reading, column: pl.Series) -> pl.Series:
    def parser(pattern: str) -> Parser:
        if "%H" in pattern and "%M" not in pattern:  # Polars takes no hour without a minute
            return lambda text: parser(f"{pattern} %M")(text + " 00")
        return lambda text: text.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False).dt.epoch("ms")

    try:
        return _parse(column.cast(pl.String), list(map(parser, reading)))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"--time-format {quoted(reading[0])} is not usable: {str(error).splitlines()[0]}") from None


def _chrono_pattern(pattern: str) -> str:
    """Polars spells fractions and offsets unlike Python, and would skip a zone's name without applying it."""
    if "%" not in pattern:
        raise InputError(f"{quoted(pattern)} is not a time format: {ASK}")
    if "%Z" in pattern:
        raise InputError("--time-format cannot apply zone names (%Z): use %z for offsets, or write out UTC")
    return pattern.replace(".%f", "%.f").replace("%f", "%6f").replace("%z", "%#z")


def _parse(column: pl.Series, parsers: list[Parser]) -> pl.Series:
    """The first parser reads the column. What is left is trimmed, and offered to each parser that suits a sample."""

    def apply(parser: Parser, values: pl.Series) -> pl.Series:
        return values.to_frame().lazy().select(parser(pl.first())).collect().to_series()

    times = apply(parsers[0], column)
    if times.null_count() == column.null_count() or column.dtype != pl.String:
        return times
    rows = (times.is_null() & column.is_not_null()).arg_true()
    unread = column.gather(rows).str.strip_chars()
    for parser in parsers:
        if apply(parser, unread.gather_every(len(unread) // RETRY_SAMPLE_SIZE + 1)).count():
            parsed = apply(parser, unread)
            times.scatter(rows, parsed)
            rows = rows.filter(parsed.is_null())
            unread = unread.filter(parsed.is_null())
    return times


def _readings_of(value: str) -> tuple[Reading, ...]:
    for shape, dates in DATES.items():
        if match := re.match(shape, value):
            endings = _endings(value[match.end() :])
            return tuple(tuple(date.format(*match.groups()) + end for end in endings) for date in dates if endings)
    return ()


def _endings(rest: str) -> list[str]:
    """Patterns for what follows the date. A time with a zone is never mixed with one without."""
    if not rest:
        return [""]
    for shape, clock in CLOCKS.items():
        if match := re.fullmatch(f"(T|, |[ :_]?){shape}({'|'.join(ZONES)})?", rest):
            joint, *details, zone = match.groups()
            zones = sorted(ZONES, key=lambda shape: not re.fullmatch(shape, zone)) if zone else []
            tails = [clock.format(*details) + end for end in [ZONES[shape] for shape in zones] or [""]]
            endings = [start + tail for start in (joint, "T", " ") for tail in tails]
            return list(dict.fromkeys([_fixed_width(endings[0], rest), *endings]))
    return []


def _fixed_width(pattern: str, value: str) -> str:
    """Polars parses seven times faster when it knows how many decimals there are."""
    digits = len(match[1]) if (match := re.search(r"\.(\d+)", value)) else 0
    return pattern.replace("%.f", {0: "", 3: ".%3f", 6: ".%6f", 9: ".%9f"}.get(digits, "%.f"))
