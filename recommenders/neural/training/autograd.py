"""Training for the networks whose gradients torch works out: BERT4Rec, SASRec and NARM."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.neural.config import AutogradConfig
from nextclick.recommenders.neural.hardware import product_dtype
from nextclick.recommenders.neural.networks import Dropout, Tensors, input_table
from nextclick.recommenders.neural.sequences import batches_of_clicks, pieces
from nextclick.recommenders.neural.training.adagrad import Adagrad
from nextclick.recommenders.neural.training.epochs import Epoch, Trainer
from nextclick.recommenders.neural.training.losses import Objective
from nextclick.recommenders.neural.training.output import SampledOutput, Sampling
from nextclick.recommenders.neural.training.random_source import RandomSource

EMBEDDINGS = ("items", "positions", "mask")
WARM_UP_STEPS = 100
MIN_STEPS = 16
"""On a small log, batches shrink so that an epoch has about this many steps."""

SESSIONS_SHUFFLED_TOGETHER = 2048


def stretches_of(count: int, size: int) -> list[np.ndarray]:
    """Examples are shuffled only within stretches, so that an epoch still ends on the newest."""
    return np.array_split(np.arange(count), -(-count // size))


class AutogradTrainer(Trainer):
    """Adagrad on a sampled softmax, with the same item vectors for input and output."""

    def __init__(self, config: AutogradConfig, tensors: Tensors, random: RandomSource) -> None:
        self.tensors = tensors
        self._config = config
        self._random = random
        self._dtype = product_dtype(random.device)
        self._steps = 0
        self._optimisers = {name: Adagrad(tensor, config.item_learning_rate) for name, tensor in tensors.items()}

    def _output_for(self, epoch: Epoch) -> SampledOutput:
        sampling = Sampling(self._config.n_sample, self._config.sample_alpha, logq=1.0)
        return SampledOutput(self.tensors["items"], epoch.counts, Objective(), sampling, self._random)

    @torch.enable_grad()
    def _step(
        self, forward: Callable[[Tensors, Tensor], Tensor], inputs: Tensor, targets: Tensor, output: SampledOutput
    ) -> Tensor:
        """`forward` takes the weights and the vectors of the items `inputs`, and gives a vector per target."""
        leaves = self.tensors | {"items": input_table(self.tensors).index_select(0, inputs)}
        leaves = {name: tensor.detach().to(self._dtype).requires_grad_() for name, tensor in leaves.items()}
        vectors = forward(leaves, leaves["items"])

        feedback = output(vectors.detach(), targets, spare=len(inputs))

        self._warm_up()
        to_vectors = feedback.to_vectors.to(self._dtype)
        gradients = torch.autograd.grad(vectors, list(leaves.values()), to_vectors, materialize_grads=True)
        for name, gradient in zip(leaves, gradients, strict=True):
            if name == "items":
                self._optimisers[name].step(*feedback.tied(inputs, gradient))
            else:
                self._optimisers[name].step(gradient.float())
        return feedback.losses

    def _warm_up(self) -> None:
        """Adagrad's first steps move every weight by the whole rate, which can wipe out what the start knows."""
        self._steps += 1
        for name, optimiser in self._optimisers.items():
            if name not in EMBEDDINGS:
                optimiser.rate = self._config.learning_rate * min(1.0, self._steps / WARM_UP_STEPS)


class CausalEncoder(Protocol):
    def __call__(
        self, tensors: Tensors, inputs: Tensor, lengths: np.ndarray, drop: Dropout, *, every_click: bool
    ) -> Tensor:
        """An `Encoder` that can give a vector after every click, since none depends on a later one."""


class CausalTrainer(AutogradTrainer):
    """Predicts every next click of a session in one pass. A long session is cut into pieces of `max_length` inputs."""

    def __init__(
        self, config: AutogradConfig, tensors: Tensors, random: RandomSource, encoder: CausalEncoder, max_length: int
    ) -> None:
        super().__init__(config, tensors, random)
        self._encoder = encoder
        self._max_length = max_length

    def run(self, epoch: Epoch) -> Iterator[tuple[float, Tensor]]:
        output = self._output_for(epoch)
        spans = pieces(epoch.sessions, self._max_length + 1)
        stretches = stretches_of(spans.size, SESSIONS_SHUFFLED_TOGETHER)
        order = np.concatenate([self._random.rng.permutation(stretch) for stretch in stretches])
        inputs = spans._replace(ends=spans.ends - 1).take(order)
        batches = batches_of_clicks(inputs, min(self._config.batch_size, 1 + inputs.lengths.sum() // MIN_STEPS))
        for done, batch in enumerate(batches, 1):
            targets = batch._replace(starts=batch.starts + 1, ends=batch.ends + 1)
            forward = partial(self._encoder, lengths=batch.lengths, drop=self._random.dropout, every_click=True)
            yield done / len(batches), self._step(forward, self._items_of(batch), self._items_of(targets), output)

    def _items_of(self, sessions: Sessions) -> Tensor:
        return torch.from_numpy(sessions.packed().clicks["item"].astype(np.int64)).to(self._random.device)
