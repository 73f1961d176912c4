"""The strftime patterns that a written time could have."""

import re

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


def readings_of(value: str) -> tuple[Reading, ...]:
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
