"""Small logs as text, and ways to look at what was read."""

HEADER = "session,item,time\n"
NOON = 1_396_872_000
"""2014-04-07T12:00:00Z in seconds."""


def good_rows(count, ending=""):
    return "".join(f"s{row // 4},i{row % 7},{NOON + row}{ending}\n" for row in range(count))


def with_times(*times):
    return HEADER + "".join(f's,i{row},"{time}"\n' for row, time in enumerate(times))


def items(log):
    return log.to_frame()["item"].to_list()


def rows(log):
    return log.to_frame().rows()
