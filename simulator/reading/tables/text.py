"""Text files, plain or compressed. Polars does the decoding and the decompression."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.reading.tables.table import FIRST_ROWS

MAX_LINES_PER_BYTE = 4
SPARE_LINES = 1_000_000
_SAMPLES = 16
_SAMPLE_BYTES = 1 << 16
UNDECODABLE = "\N{REPLACEMENT CHARACTER}"


class Text(NamedTuple):
    content: Path | bytes
    line_end: str = "\n"

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @property
    def max_lines(self) -> int:
        """No log compresses this well, but blank lines do: a small file of them could fill the memory."""
        return SPARE_LINES + MAX_LINES_PER_BYTE * self.size

    def estimate_lines(self) -> int:
        """From samples of its bytes. A compressed file has a line end in every 256 by chance, which is too few."""
        sample = b""
        with io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb") as file:
            for start in range(0, self.size, max(_SAMPLE_BYTES, self.size // _SAMPLES)):
                file.seek(start)
                sample += file.read(_SAMPLE_BYTES)
        return self.size * sample.count(self.line_end.encode()) // max(1, len(sample))

    def check_length(self, lines: int) -> None:
        """To be called with the number of lines that a scan gave, since it stops just past the limit."""
        if lines > self.max_lines:
            raise InputError(
                f"it unpacks to over {self.max_lines:,} lines, the limit for a compressed file of its size: "
                "unpack it, and remove any blank lines"
            )

    def scan(self, columns: list[str], **dialect: Any) -> pl.LazyFrame:
        """Every field as text. Bytes that are not UTF-8 only matter if they are in a column that is used."""
        return pl.scan_csv(
            self.content,
            schema=dict.fromkeys(columns, pl.String),
            has_header=False,
            n_rows=min(self.max_lines + 1, 2**32 - 1),
            eol_char=self.line_end,
            encoding="utf8-lossy",
            glob=False,
            raise_if_empty=False,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            **dialect,
        )

    def lines(self) -> pl.LazyFrame:
        """One column, `line`."""
        return self.scan(["line"], separator="\x1f", quote_char=None).fill_null("")

    def head(self) -> list[str]:
        return self.lines().head(FIRST_ROWS).collect().to_series().to_list()
