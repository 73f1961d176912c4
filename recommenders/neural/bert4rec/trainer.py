"""Cloze training. An epoch has an example for each click but a session's first."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from nextclick.recommenders.neural.bert4rec.config import BERT4RecConfig
from nextclick.recommenders.neural.bert4rec.examples import cloze_rows
from nextclick.recommenders.neural.networks import Tensors
from nextclick.recommenders.neural.sequences import prefixes
from nextclick.recommenders.neural.training.autograd import MIN_STEPS, AutogradTrainer, stretches_of
from nextclick.recommenders.neural.training.epochs import Epoch
from nextclick.recommenders.neural.training.random_source import RandomSource
from nextclick.recommenders.neural.transformer.blocks import Transformer, initial_tensors
from nextclick.recommenders.neural.transformer.rows import PackedRows

SHUFFLED_TOGETHER = 16_384


class BERT4RecTrainer(AutogradTrainer):
    _config: BERT4RecConfig

    def __init__(self, config: BERT4RecConfig, n_items: int, device: torch.device) -> None:
        random = RandomSource(config.seed, device)
        super().__init__(config, initial_tensors(config, n_items, random, causal=False), random)

    def run(self, epoch: Epoch) -> Iterator[tuple[float, Tensor]]:
        config = self._config
        rng = self._random.rng
        output = self._output_for(epoch)
        last_share = 1.0 if epoch.remaining < config.fine_tune_epochs else config.last_share
        asked = prefixes(epoch.sessions)
        windows = asked._replace(ends=asked.ends + 1).latest(config.max_length)
        stretches = stretches_of(windows.size, SHUFFLED_TOGETHER)
        for number, stretch in enumerate(stretches):
            rows = cloze_rows(windows.take(rng.permutation(stretch)), last_share, config.mask_prob, rng)
            batches = rows.to(self._random.device).batches(min(config.batch_size, rows.items.numel() // MIN_STEPS))
            for done, batch in enumerate(batches, 1):
                forward = partial(self._fill_masks, batch)
                losses = self._step(forward, batch.items.flatten(), batch.items[batch.wanted], output)
                yield (number + done / len(batches)) / len(stretches), losses

    def _fill_masks(self, rows: PackedRows, tensors: Tensors, item_vectors: Tensor) -> Tensor:
        return Transformer(self._config, tensors, self._random.dropout, causal=False)(rows, item_vectors)
