"""Peak memory and time of a whole `nextclick replay -m stan` on Parquet logs of two lengths, with and without `--keep`.

python -m benchmarks.large_logs --days 30 --days 300 --ids text --order session
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from benchmarks.processes import NEXTCLICK, cost_of, in_own_process
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import DAY

PIECE_DAYS = 5
ITEMS = 100_000
SESSION, ITEM, TIME = pl.col("session"), pl.col("item"), pl.col("time")
IDS = {
    "numbers": [SESSION, ITEM, TIME],
    "text": [
        (SESSION.hash(1) | 1 << 63).cast(pl.String).str.tail(16).str.encode("hex"),
        ("SKU-" + ITEM.cast(pl.String)).alias("item"),
        TIME,
    ],
}


def write_log(path: Path, days: int, clicks_a_day: int, ids: str, order: str) -> None:
    """The shop's first days over and over, with new session ids each time, so that only those days are ever held."""
    shop = synthetic_shop(PIECE_DAYS * clicks_a_day, ITEMS, PIECE_DAYS)
    items = shop.item_ids.cast(pl.Int64).gather(shop.items)
    piece = pl.DataFrame({"session": shop.sessions.astype("int64"), "item": items, "time": shop.times})
    repeats = range(days // PIECE_DAYS)

    def repeated(rows: pl.DataFrame, turn: int) -> pl.DataFrame:
        shifted = rows.with_columns(SESSION * len(repeats) + turn + 1, TIME + turn * PIECE_DAYS * DAY)
        return shifted.select(IDS[ids])

    def by_time() -> Iterator[pl.DataFrame]:
        return (repeated(piece, turn) for turn in repeats)

    def by_session() -> Iterator[pl.DataFrame]:
        """Every stretch of the file has sessions from the log's start to its end."""
        sessions = piece.sort(SESSION, maintain_order=True).with_columns(stretch=SESSION % len(repeats))
        for rows in sessions.partition_by("stretch", include_key=False):
            yield pl.concat(repeated(rows, turn) for turn in repeats)

    pieces = by_time if order == "time" else by_session
    register_io_source(lambda *_: pieces(), schema=repeated(piece.head(), 0).schema).sink_parquet(
        path, compression="lz4"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--days", type=int, action="append", help="a log's length; may be repeated (default 30 and 60)")
    parser.add_argument("--clicks-a-day", type=int, default=1_000_000)
    parser.add_argument("--ids", choices=IDS, default="numbers", help="text is 32 characters for a session")
    parser.add_argument("--order", choices=("time", "session"), default="time", help="what the rows are sorted by")
    parser.add_argument("--keep", default="7d")
    parser.add_argument("--folder", type=Path, help="keep the logs here, and use them again")
    options = parser.parse_args()
    print(f"{'clicks':>12}{'--keep':>8}{'peak GiB':>10}{'bytes a click':>15}{'wall s':>8}{'CPU s':>8}{'HR':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        for days in options.days or [30, 60]:
            clicks = days // PIECE_DAYS * PIECE_DAYS * options.clicks_a_day
            name = f"{days}x{options.clicks_a_day}-{options.ids}-{options.order}.parquet"
            path = (options.folder or Path(scratch)).absolute() / name
            if not path.exists():
                in_own_process(write_log, path, days, options.clicks_a_day, options.ids, options.order)
            for keep in (None, options.keep):
                command = [*NEXTCLICK, "replay", path, "-m", "stan", "--json", *(["--keep", keep] if keep else [])]
                cost = cost_of(command, scratch)
                hit_rate = json.loads(cost.output)["models"]["stan"]["hr"]
                print(
                    f"{clicks:12,}{keep or '':>8}{cost.peak_mib / 1024:10.2f}{cost.peak_mib * 2**20 / clicks:15.1f}"
                    f"{cost.wall:8.0f}{cost.cpu:8.0f}{hit_rate:8.4f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
