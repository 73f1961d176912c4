"""The records of a run's two topics. A `memoryview` field is a little-endian array, of the type beside it."""

import hashlib
from typing import Annotated

import msgspec

from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.scoring.steps import Progress
from nextclick.streams.journal.feed import Bookmark
from nextclick.streams.journal.records import JournalRecord, Position, Record

MAX_WORKERS = 256
# Every record carries its run's id, so this list is part of the format. Other rules show in the log's digest.
_IDENTIFYING_RULES = ("protocol", "k", "gap", "tick", "frozen", "keep", "fill", "exclude", "score")


class RunHeader(Record, tag="header", frozen=True, kw_only=True):
    """The first record of `<run>.clicks`."""

    plan: Plan
    history_digest: str
    history_items: int
    source_topic: str | None = None
    """The user's topic that ingest reads, for a run with no end."""
    began: float = 0.0
    """For such a run, in seconds since 1970. It tells the run from an earlier one of the same name and rules."""

    @property
    def run_id(self) -> bytes:
        """Equal for the same clicks under the same rules, so that a restarted producer knows its own run."""
        plan = self.plan
        rules = {name: getattr(plan.rules, name) for name in _IDENTIFYING_RULES}
        identity = [plan.log_digest, plan.first_seq, plan.cut, rules]
        if plan.item_table:
            identity.append(plan.item_table.digest)
        if plan.outcomes or plan.groups:
            identity.append([plan.outcomes, plan.groups])
        return hashlib.sha256(msgspec.json.encode(identity)).digest()[:8]

    @property
    def start(self) -> Progress:
        return Progress(self.plan.first_seq, self.plan.cut, self.history_items, 0)

    @property
    def first_bookmark(self) -> Bookmark:
        return Bookmark(Position(self.plan.first_seq), self.history_items)

    @property
    def end_seq(self) -> int:
        return FOREVER if self.source_topic else self.plan.first_seq + self.plan.clicks


class HistoryItems(Record, tag="items", frozen=True, kw_only=True):
    """Some of the history's items. All of them follow the header."""

    first_item: int
    ids: list[str]
    clicks: memoryview  # int64[n]: how many each had before the cut


class ItemTablePart(Record, tag="item_table", frozen=True, kw_only=True):
    """Some bytes of `ItemTable.encoded`. If the plan names a table, all of them precede the first frame."""

    file_size: int
    start: int
    content: memoryview


class ModelCard(msgspec.Struct, frozen=True):
    name: str
    digest: str
    """Of its parameters and weights."""
    fit_seconds: float
    learns: bool | None = None
    """A worker of nextclick 0.1 does not say."""


class FromWorker(Record, frozen=True, kw_only=True):
    shard: Annotated[int, msgspec.Meta(ge=0)]
    shards: Annotated[int, msgspec.Meta(ge=1, le=MAX_WORKERS)]
    sent: float
    """In seconds since 1970."""


class Hello(FromWorker, frozen=True, kw_only=True):
    """From a worker that has started, or is idle. The first in `<run>.results` settles the run's models."""

    models: list[ModelCard]


class ShardResult(FromWorker, tag="result", frozen=True, kw_only=True):
    """A shard's share of the clicks from `first_seq` up to `mark.next_seq`: their lists, and the grades they gave."""

    first_seq: int
    mark: Progress
    new_item_ids: list[str]
    seqs: memoryview  # int64[n]
    sessions: list[str]
    lists: memoryview  # int32[n, models, k]
    latencies: memoryview  # float32[n], in seconds
    grades: memoryview  # GRADE[g]
    graded_lists: memoryview  # int32[g, models, k]
    ranks: memoryview  # int16[g, models]
    seconds: list[float]  # by model
    ungraded: memoryview | None = None  # GRADE[u]: the shard's clicks that went on with a session and graded no list
    groups: memoryview | None = None  # int32[g]
    outcomes: memoryview | None = None  # OUTCOME[o]: of the shard's sessions


class SourceCounts(msgspec.Struct):
    """What has become of the records of the user's topic, since the run began."""

    records: int = 0
    """Each gave the run events, or is unreadable, or was skipped."""
    unreadable: int = 0
    skipped: int = 0
    """From before the cut, or with no event that the run has a use for."""
    late: int = 0
    """Events that were taken at the run's clock, their own time being behind it or far ahead."""
    lost: int = 0
    """Offsets that retention deleted before they were read. They are not among `records`."""

    def describe(self) -> str:
        return (
            f"Stopped after {self.records:,} records of the topic: {self.unreadable:,} unreadable, "
            f"{self.skipped:,} skipped, {self.late:,} late events, {self.lost:,} lost to retention."
        )


class IngestStatus(Record, tag="ingest", frozen=True, kw_only=True):
    """In `<run>.results`. It counts only records that the journal is known to cover."""

    sent: float
    counts: SourceCounts
    behind: int
    """The records of the user's topic that it does not cover yet."""


ClicksRecord = RunHeader | HistoryItems | ItemTablePart | JournalRecord
ResultsRecord = Hello | ShardResult | IngestStatus
