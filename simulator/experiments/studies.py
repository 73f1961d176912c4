"""The published tables that `reproduce` knows. Their figures are in studies.toml."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.resources import files

import msgspec

from nextclick.errors import InputError
from nextclick.options.log import Score
from nextclick.simulator.events.times import SECOND
from nextclick.simulator.models.labels import split_label

_DATASET_OF_YEAR = {2014: "rsc15", 2016: "diginetica"}


class Windows(msgspec.Struct, frozen=True):
    offsets: list[int]
    train_days: int
    test_days: int


class Row(msgspec.Struct, frozen=True):
    model: str
    published: dict[str, float]
    label: str | None = None

    @property
    def name(self) -> str:
        return self.label or self.model


class Study(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One table, on one dataset."""

    name: str
    dataset: str
    counts: dict[str, int]
    note: str
    rows: list[Row]
    score: Score = "all"
    windows: Windows | None = None

    def narrowed(self, models: Sequence[str]) -> list[Row]:
        """The rows of these models, each named alone or with its preset. `:key=value` changes it, for a quick look."""
        rows = [] if models else self.rows
        for label, model in map(split_label, models):
            name, _, changes = model.partition(":")
            exact = [row for row in self.rows if row.model == model]
            alike = [row for row in self.rows if name in (row.model, row.model.partition("@")[0])]
            if not exact + alike:
                raise InputError(
                    f"{self.name} has no model {name!r}; it has {', '.join(row.model for row in self.rows)}"
                )
            chosen = exact or [Row(_with_changes(row.model, changes), row.published) for row in alike]
            rows += [Row(row.model, row.published, label) for row in chosen]
        return list({(row.name, row.model): row for row in rows}.values())


def all_studies() -> list[Study]:
    text = files(__package__).joinpath("studies.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, list[Study]])["study"]


def studies_named(name: str) -> list[Study]:
    """The table on each dataset that it covers."""
    studies = all_studies()
    named = [study for study in studies if study.name == name.lower()]
    if not named:
        names = dict.fromkeys(study.name for study in studies)
        raise InputError(f"there is no study {name!r}; choose from {', '.join(names)}")
    return named


def on_dataset(studies: list[Study], dataset: str | None, first_click: int) -> Study:
    """Unless the user names the dataset, the year of the log tells which it is."""
    by_dataset = {study.dataset: study for study in studies}
    year = datetime.fromtimestamp(first_click / SECOND, UTC).year
    dataset = dataset or _DATASET_OF_YEAR.get(year)
    if dataset is None:
        raise InputError(f"cannot tell which dataset a log from {year} is: pass --dataset {' or '.join(by_dataset)}")
    if dataset not in by_dataset:
        raise InputError(f"{studies[0].name} has figures for {' and '.join(by_dataset)}, but this log is {dataset}")
    return by_dataset[dataset]


def _with_changes(model: str, changes: str) -> str:
    return f"{model}{',' if ':' in model else ':'}{changes}" if changes else model
