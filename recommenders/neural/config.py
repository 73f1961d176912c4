"""The parameters that every neural model has."""

from typing import Annotated

from msgspec import Meta

from nextclick.recommenders.interface import Config

Share = Annotated[float, Meta(ge=0, le=1)]
DropRate = Annotated[float, Meta(ge=0, lt=1)]
LearningRate = Annotated[float, Meta(gt=0, le=100)]
Units = Annotated[int, Meta(ge=1, le=4096)]
Layers = Annotated[int, Meta(ge=1, le=16)]
BatchSize = Annotated[int, Meta(ge=1, le=16_384)]
SampleSize = Annotated[int, Meta(ge=0, le=65_536)]
Epochs = Annotated[int, Meta(ge=1, le=10_000)]
Patience = Annotated[int, Meta(ge=0)]


class NeuralConfig(Config, frozen=True):
    units: Units = 100
    """The length of an item's vector, and of a session's."""
    epochs: Epochs = 20
    """Passes over the history: the most that are made, or with `patience` 0 the exact number."""
    patience: Patience = 2
    """Stop after this many epochs without progress on the newest sessions of the history. 0 never stops early."""
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
