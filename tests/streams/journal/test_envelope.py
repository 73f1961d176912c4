import struct
import zlib

import msgspec
import pytest

from nextclick.errors import InputError
from nextclick.simulator.scoring.steps import GRADE, Progress
from nextclick.streams.journal.envelope import Decoder, seal
from nextclick.streams.journal.records import End
from nextclick.streams.kafka.protocol.records import ClicksRecord, Hello

RUN = b"12345678"
SEALED = seal(End(next_seq=7), RUN)


def test_the_format_is_as_documented():
    body = msgspec.msgpack.encode({"type": "end", "next_seq": 7})
    assert b"NXC\x02" + RUN + struct.pack("<I", zlib.crc32(body)) + body == SEALED
    assert Progress.__struct_fields__ == (
        "next_seq",
        "time",
        "n_items",
        "open_sessions",
        "reloads",
        "unavailable_targets",
    )
    assert GRADE.descr == [
        *((name, "<i8") for name in ("seq", "time", "asked", "session")),
        *((name, "<i4") for name in ("position", "target")),
        ("repeat", "|b1"),
    ]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"", "not written by nextclick"),
        (b'{"session": "1", "item": "2", "time": 3}', "not written by nextclick"),
        (b"NXC\x03" + SEALED[4:], "format 3"),
        (seal(End(next_seq=7), b"87654321"), "another run"),
        (SEALED[:-1], "checksum"),
        (SEALED[:-1] + b"\x08", "checksum"),
        (seal(Hello(shard=0, shards=1, sent=0, models=[]), RUN), "damaged"),
    ],
)
def test_a_record_that_is_not_this_runs_is_named(value, cause):
    with pytest.raises(InputError, match=f"record 5 of the topic a.clicks .*{cause}"):
        Decoder("the topic a.clicks", ClicksRecord, RUN)(5, value)
