"""A worker may join a run only with the run's history and the run's models."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.times import format_duration, format_time
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.named import NamedModel, load_bundle, name_models
from nextclick.simulator.protocol.history import History
from nextclick.streams.kafka.protocol.records import ModelCard, RunHeader


def load_bundles(paths: Sequence[Path]) -> list[Bundle]:
    """Refuses two of one name."""
    bundles = [load_bundle(path) for path in paths]
    name_models([NamedModel(bundle.name, bundle) for bundle in bundles])
    return bundles


def history_for(header: RunHeader, bundles: list[Bundle], item_table: ItemTable | None) -> History:
    """The bundles' history, under the run's rules and with the run's item table."""
    plan = header.plan
    for bundle in bundles:
        history = bundle.history
        for what, its, runs in (
            ("protocol", history.rules.protocol, plan.rules.protocol),
            ("gap", format_duration(history.rules.gap or 0), format_duration(plan.rules.gap or 0)),
            ("cut", format_time(history.cut), format_time(plan.cut)),
            ("history", history.log.digest[:16], header.history_digest[:16]),
        ):
            if its != runs:
                raise InputError(
                    f"the bundle of {bundle.name} has the {what} {its}, and the run has {runs}: "
                    "give train the log and options that produce has"
                )
    return History(replace(bundles[0].history.log, item_table=item_table), plan.cut, plan.rules)


def card_of(bundle: Bundle) -> ModelCard:
    digest = hashlib.sha256(msgspec.json.encode([bundle.spec, bundle.fitted_until], order="sorted"))
    for name, weights in sorted(bundle.weights.items()):
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(weights).data)
    return ModelCard(bundle.name, digest.hexdigest(), bundle.fit_seconds, bundle.spec.learns)


def require_same_models(ours: list[ModelCard], runs: list[ModelCard]) -> None:
    our_names, run_names = ([card.name for card in cards] for cards in (ours, runs))
    if our_names != run_names:
        raise InputError(f"the run's models are {', '.join(run_names)}, in that order, not {', '.join(our_names)}")
    for our, run in zip(ours, runs, strict=True):
        if our.digest != run.digest:
            raise InputError(
                f"the bundle of {our.name} has other parameters or weights than the run's first worker had"
            )
