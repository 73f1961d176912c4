"""GRU4Rec's parameters. They keep the official implementation's names, but for `units`, `layers` and `epochs`."""

from typing import Annotated, Any

from msgspec import Meta

from nextclick.recommenders.interface import Range
from nextclick.recommenders.neural.config import (
    BatchSize,
    DropRate,
    Inertia,
    Layers,
    LearningRate,
    OnlineConfig,
    SampleSize,
    Share,
)
from nextclick.recommenders.neural.training.losses import Activation, LossName


class GRU4RecConfig(OnlineConfig, frozen=True):
    layers: Layers = 1
    """Stacked GRUs, each of `units`."""
    constrained_embedding: bool = True
    """Feed in the item's output vector. If false, `embedding` chooses the input."""
    embedding: Annotated[int, Meta(ge=0, le=4096)] = 0
    """The length of a separate input vector per item; 0 is one-hot input."""
    loss: LossName = "cross-entropy"
    final_act: Activation = "linear"
    """Applied to the scores before the loss."""
    elu_param: Annotated[float, Meta(gt=0, le=100)] = 1.0
    """How far below zero `final_act=elu` reaches."""
    bpreg: Annotated[float, Meta(ge=0, le=100)] = 1.0
    """The weight of `bpr-max`'s penalty on the negatives' scores."""
    logq: Share = 1.0
    """How much of the sampling bias `cross-entropy` corrects."""
    n_sample: SampleSize = 2048
    """Negatives drawn for each batch, besides the batch's own targets."""
    sample_alpha: Share = 0.5
    """They are drawn in proportion to their clicks to this power."""
    batch_size: BatchSize = 256
    """Sessions trained on side by side."""
    learning_rate: LearningRate = 0.07
    momentum: DropRate = 0.3
    dropout_p_embed: DropRate = 0.3
    """The share of the input vector that is dropped; one-hot input has none."""
    dropout_p_hidden: DropRate = 0.3
    """The share of each layer's output that is dropped."""
    online_learning_rate: LearningRate = 0.005
    online_item_learning_rate: LearningRate = 0.1
    online_inertia: Inertia = 10.0

    def __post_init__(self) -> None:
        if self.constrained_embedding and self.embedding:
            raise ValueError("a separate embedding needs constrained_embedding=false")
        if self.batch_size == 1 and self.n_sample == 0:
            raise ValueError("batch_size=1 with n_sample=0 leaves no negatives to learn from")

    @property
    def one_hot(self) -> bool:
        return not self.constrained_embedding and not self.embedding


_PUBLISHED = {"units": 100, "epochs": 10, "patience": 0, "n_sample": 2048, "momentum": 0.0, "dropout_p_embed": 0.0}
_THESIS = _PUBLISHED | {"loss": "top1-max", "batch_size": 32, "sample_alpha": 0.75}
_SLIDES = _PUBLISHED | {"constrained_embedding": False, "n_sample": 0, "logq": 0.0, "final_act": "tanh"}

PRESETS: dict[str, dict[str, Any]] = {
    "rsc15": _THESIS | {"dropout_p_hidden": 0.3, "learning_rate": 0.04},
    "diginetica": _THESIS | {"dropout_p_hidden": 0.4, "learning_rate": 0.05},
    "a": _PUBLISHED | {"epochs": 5, "batch_size": 32, "learning_rate": 0.1, "dropout_p_hidden": 0.4},
    "b": _PUBLISHED
    | {"loss": "bpr-max", "bpreg": 0.9, "final_act": "elu", "batch_size": 128, "sample_alpha": 0.3}
    | {"learning_rate": 0.05, "momentum": 0.15, "dropout_p_embed": 0.5, "dropout_p_hidden": 0.3},
    "slides-top1": _SLIDES | {"loss": "top1", "batch_size": 50, "dropout_p_hidden": 0.5, "learning_rate": 0.01},
    "slides-bpr": _SLIDES
    | {"loss": "bpr", "batch_size": 50, "dropout_p_hidden": 0.2, "learning_rate": 0.05, "momentum": 0.2},
    "slides-cross-entropy": _SLIDES | {"batch_size": 500, "dropout_p_hidden": 0.0, "learning_rate": 0.01},
}

SEARCH_SPACE: dict[str, Range | list[Any]] = {
    "loss": ["cross-entropy", "bpr-max"],
    "final_act": ["linear", "elu"],
    "bpreg": Range(0.0, 1.5),
    "units": [64, 100, 160, 256],
    "batch_size": [64, 128, 256, 512],
    "learning_rate": Range(0.02, 0.25, log=True),
    "momentum": Range(0.0, 0.6),
    "dropout_p_embed": Range(0.0, 0.6),
    "dropout_p_hidden": Range(0.0, 0.6),
    "sample_alpha": Range(0.0, 0.8),
}
