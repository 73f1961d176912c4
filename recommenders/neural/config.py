"""The parameters that every neural model has."""

from typing import Annotated

from msgspec import Meta

from nextclick.recommenders.interface import RECENT_CLICKS, Config

Share = Annotated[float, Meta(ge=0, le=1)]
DropRate = Annotated[float, Meta(ge=0, lt=1)]
LearningRate = Annotated[float, Meta(gt=0, le=100)]
Units = Annotated[int, Meta(ge=1, le=4096)]
Layers = Annotated[int, Meta(ge=1, le=16)]
BatchSize = Annotated[int, Meta(ge=1, le=16_384)]
SampleSize = Annotated[int, Meta(ge=0, le=65_536)]
Epochs = Annotated[int, Meta(ge=1, le=10_000)]
Patience = Annotated[int, Meta(ge=0)]
Inertia = Annotated[float, Meta(ge=0, le=1e6)]
MaxLength = Annotated[int, Meta(ge=2, le=RECENT_CLICKS)]


class NeuralConfig(Config, frozen=True):
    units: Units = 100
    """The length of an item's vector, and of a session's."""
    epochs: Epochs = 20
    """Passes over the history: the most that are made, or with `patience` 0 the exact number."""
    patience: Patience = 2
    """Stop after this many epochs without progress on the newest sessions of the history. 0 never stops early."""
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0


class OnlineConfig(NeuralConfig, frozen=True):
    online: bool = True
    """Go on training during a live run, and take in new items."""
    online_learning_rate: LearningRate = 0.002
    """For the network's own weights, during a live run."""
    online_item_learning_rate: LearningRate = 0.05
    """For the item vectors, during a live run."""
    online_inertia: Inertia = 15.0
    """An item's sum of squared gradients starts at this much for each of its clicks in the history. So a vector that
    rests on many clicks is not thrown about by the next few.
    """


class AutogradConfig(OnlineConfig, frozen=True):
    """For the networks that `AutogradTrainer` trains."""

    dropout_p_embed: DropRate = 0.3
    """The share of each input vector that is dropped."""
    n_sample: SampleSize = 2048
    """Negatives drawn for each batch, besides the batch's own targets."""
    sample_alpha: Share = 0.5
    """They are drawn in proportion to their clicks to this power."""
    batch_size: Annotated[int, Meta(ge=1, le=65_536)] = 1024
    """Clicks in a batch."""
    learning_rate: LearningRate = 0.01
    """For the network's own weights."""
    item_learning_rate: LearningRate = 0.05
    """For the item vectors, each of which is seen far less often."""
