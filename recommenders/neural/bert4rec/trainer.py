"""Cloze training with a sampled softmax. An epoch has an example for each click but a session's first."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.neural.bert4rec.config import BERT4RecConfig
from nextclick.recommenders.neural.bert4rec.examples import Rows, cloze_rows
from nextclick.recommenders.neural.bert4rec.network import Encoder, initial_tensors
from nextclick.recommenders.neural.hardware import product_dtype
from nextclick.recommenders.neural.sequences import prefixes
from nextclick.recommenders.neural.training.adagrad import Adagrad
from nextclick.recommenders.neural.training.chance import Chance
from nextclick.recommenders.neural.training.epochs import Epoch, Trainer
from nextclick.recommenders.neural.training.losses import Objective
from nextclick.recommenders.neural.training.output import SampledOutput, Sampling

EMBEDDINGS = ("items", "positions", "mask")
WARM_UP_STEPS = 100
MIN_STEPS = 16
"""On a small log, batches shrink so that an epoch has about this many steps."""

SHUFFLED_TOGETHER = 16_384
"""Examples are shuffled within stretches of this many, so that an epoch still ends on the newest."""


class BERT4RecTrainer(Trainer):
    def __init__(self, config: BERT4RecConfig, n_items: int, device: torch.device) -> None:
        self._config = config
        self._chance = Chance(config.seed, device)
        self._dtype = product_dtype(device)
        self.tensors = initial_tensors(config, n_items, self._chance)
        self._steps = 0
        self._optimisers = {name: Adagrad(tensor, config.item_learning_rate) for name, tensor in self.tensors.items()}

    def run(self, epoch: Epoch) -> Iterator[tuple[float, Tensor]]:
        config, rng = self._config, self._chance.rng
        sampling = Sampling(config.n_sample, config.sample_alpha, logq=1.0)
        output = SampledOutput(self.tensors["items"], epoch.counts, Objective(), sampling, self._chance)
        last_share = 1.0 if epoch.remaining < config.fine_tune_epochs else config.last_share
        asked = prefixes(epoch.sessions)
        windows = asked._replace(ends=asked.ends + 1).latest(config.max_length)
        stretches = np.array_split(np.arange(windows.size), -(-windows.size // SHUFFLED_TOGETHER))
        for number, stretch in enumerate(stretches):
            rows = cloze_rows(windows.take(rng.permutation(stretch)), last_share, config.mask_prob, rng)
            batches = rows.batches(min(config.batch_size, rows.items.numel() // MIN_STEPS), self._chance.device)
            for done, batch in enumerate(batches, 1):
                yield (number + done / len(batches)) / len(stretches), self._step(batch, output)

    @torch.enable_grad()
    def _step(self, rows: Rows, output: SampledOutput) -> Tensor:
        inputs = rows.items.flatten()
        leaves = self.tensors | {"items": self.tensors["items"][:, :-1].index_select(0, inputs)}
        leaves = {name: tensor.detach().to(self._dtype).requires_grad_() for name, tensor in leaves.items()}
        vectors = Encoder(self._config, leaves, self._drop)(rows, leaves["items"])

        feedback = output(vectors.detach(), rows.items[rows.masked])

        self._warm_up()
        gradients = torch.autograd.grad(vectors, list(leaves.values()), feedback.to_vectors.to(self._dtype))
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

    def _drop(self, signal: Tensor, rate: float) -> Tensor:
        return signal * self._chance.dropout_mask(rate, signal.shape).to(signal.dtype)
