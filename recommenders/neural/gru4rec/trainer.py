"""One training step per session-parallel batch."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import pad

from nextclick.recommenders.neural.gru4rec.batches import ParallelBatch, session_parallel
from nextclick.recommenders.neural.gru4rec.config import GRU4RecConfig
from nextclick.recommenders.neural.gru4rec.network import GruNetwork, initial_tensors
from nextclick.recommenders.neural.training.adagrad import Adagrad
from nextclick.recommenders.neural.training.epochs import Epoch, Trainer
from nextclick.recommenders.neural.training.losses import Objective
from nextclick.recommenders.neural.training.output import SampledOutput, Sampling
from nextclick.recommenders.neural.training.random_source import RandomSource


class GRU4RecTrainer(Trainer):
    def __init__(self, config: GRU4RecConfig, n_items: int, device: torch.device) -> None:
        self._config = config
        self._random = RandomSource(config.seed, device)
        self.tensors = initial_tensors(config, n_items, self._random)
        self._network = GruNetwork(self.tensors, config.layers)
        self._optimisers = {
            name: Adagrad(tensor, config.learning_rate, config.momentum) for name, tensor in self.tensors.items()
        }
        self.states = [torch.zeros(0, config.units, device=device)] * config.layers
        """Each layer's state for the rows of the latest batch."""

    def run(self, epoch: Epoch) -> Iterator[tuple[float, Tensor]]:
        config = self._config
        objective = Objective(config.loss, config.final_act, config.elu_param, config.bpreg)
        sampling = Sampling(config.n_sample, config.sample_alpha, config.logq * (config.loss == "cross-entropy"))
        output = SampledOutput(self.tensors["items"], epoch.counts, objective, sampling, self._random)
        for batch in session_parallel(epoch.sessions, config.batch_size, self._random.device):
            if len(batch.targets) + config.n_sample > 1:  # else the last session runs on with no negatives
                yield batch.done, self._step(batch, output)

    @torch.inference_mode()
    def _step(self, batch: ParallelBatch, output: SampledOutput) -> Tensor:
        config = self._config
        layers = self._network.layers
        signal = self._network.inputs.index_select(0, batch.inputs)
        masks = [self._random.dropout_mask(0.0 if config.one_hot else config.dropout_p_embed, signal.shape)]
        signal *= masks[0]
        inputs = []
        steps = []
        for number, layer in enumerate(layers):
            before = pad(self.states[number], (0, 0, 1, 0)).index_select(0, batch.parents)
            inputs.append(signal)
            steps.append(layer.forward(signal, before))
            masks.append(self._random.dropout_mask(config.dropout_p_hidden, before.shape))
            signal = self.states[number] = steps[-1].after * masks[-1]

        feedback = output(signal, batch.targets, spare=len(batch.inputs))

        gradient = feedback.to_vectors
        for number in reversed(range(len(layers))):
            gradient, to_weights = layers[number].backward(inputs[number], steps[number], gradient * masks[number + 1])
            for name, to_weight in to_weights._asdict().items():
                if to_weight is not None:
                    self._optimisers[f"{number}.{name}"].step(to_weight)
        gradient *= masks[0]
        if config.constrained_embedding:
            self._optimisers["items"].step(*feedback.tied(batch.inputs, gradient))
        else:
            self._optimisers["inputs"].step(gradient, batch.inputs)
            self._optimisers["items"].step(feedback.to_items, feedback.items)
        return feedback.losses
