"""BPR-MF (Rendle et al., 2009), with sessions as users. A new session's vector is the mean of its items' vectors."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from msgspec import Meta
from torch import Tensor
from torch.nn.functional import embedding_bag, pad, softplus

from nextclick.recommenders.interface import RECENT_CLICKS, Range, Sessions, Update, Weights
from nextclick.recommenders.neural.base import NeuralRecommender
from nextclick.recommenders.neural.config import BatchSize, Epochs, LearningRate, NeuralConfig, Patience, Share
from nextclick.recommenders.neural.hardware import one_torch_thread
from nextclick.recommenders.neural.sequences import known_clicks
from nextclick.recommenders.neural.training.epochs import Epoch, Trainer
from nextclick.recommenders.neural.training.random_source import RandomSource

INITIAL_RANGE = 0.05


class BPRMFConfig(NeuralConfig, frozen=True):
    """The defaults are those of session-rec's baseline, for comparing with published tables."""

    epochs: Epochs = 10
    patience: Patience = 0
    batch_size: BatchSize = 1024
    """Clicks in a batch. Each is set against one drawn item."""
    sample_alpha: Share = 1.0
    """Items are drawn in proportion to their clicks to this power."""
    learning_rate: LearningRate = 0.01
    regularisation: Annotated[float, Meta(ge=0, le=100)] = 0.0
    """The weight of half the squared lengths of the three vectors in a click's loss."""
    max_sessions: Annotated[int, Meta(ge=10_000)] = 1_000_000
    """Only the newest so many sessions of two clicks or more are trained on, since each needs a vector in memory."""


class BPRMFTrainer(Trainer):
    """Minimises -log sigmoid(session . (clicked - drawn)) by plain gradient descent. Biases stay zero."""

    def __init__(self, config: BPRMFConfig, history: Update, device: torch.device) -> None:
        self._config = config
        self._random = RandomSource(config.seed, device)
        self._session_ids = np.sort(history.sessions.ids[history.sessions.lengths > 1])[-config.max_sessions :]
        self.tensors = {"items": pad(self._random.uniform(INITIAL_RANGE, history.n_items, config.units), (0, 1))}
        self._sessions = pad(self._random.uniform(INITIAL_RANGE, len(self._session_ids), config.units), (0, 1))

    def run(self, epoch: Epoch) -> Iterator[tuple[float, Tensor]]:
        config = self._config
        sessions = epoch.sessions.take(np.isin(epoch.sessions.ids, self._session_ids))
        recent = sessions.latest(RECENT_CLICKS).packed()  # a session that is cut short no longer shows its id
        owners = np.repeat(self._session_ids.searchsorted(sessions.ids), recent.lengths)
        clicks = self._random.rng.permutation(np.stack([owners, recent.clicks["item"]]), axis=1)
        batches = torch.from_numpy(clicks).to(self._random.device).split(config.batch_size, dim=1)
        samples = self._random.samples(epoch.counts, config.sample_alpha, config.batch_size)
        for done, ((owner, clicked), drawn) in enumerate(zip(batches, samples, strict=False), 1):
            negatives = torch.from_numpy(drawn[: len(clicked)]).to(clicked.device)
            yield done / len(batches), self._step(owner, torch.cat([clicked, negatives]))

    @torch.inference_mode()
    def _step(self, owners: Tensor, items: Tensor) -> Tensor:
        """`items` holds the clicked items, then as many drawn ones."""
        sessions = self._sessions.index_select(0, owners)
        pairs = self.tensors["items"].index_select(0, items).unflatten(0, (2, -1))
        difference = pairs[1] - pairs[0]
        leads = torch.linalg.vecdot(sessions, difference)
        slopes = leads.sigmoid()[:, None]
        to_drawn = slopes * sessions
        to_pairs = pairs.mul_(self._config.regularisation)
        to_pairs[0] -= to_drawn
        to_pairs[1] += to_drawn
        to_sessions = sessions.mul_(self._config.regularisation).addcmul_(slopes, difference)
        self.tensors["items"].index_add_(0, items, to_pairs.flatten(0, 1).mul_(-self._config.learning_rate))
        self._sessions.index_add_(0, owners, to_sessions.mul_(-self._config.learning_rate))
        return softplus(leads)


class BPRMF(NeuralRecommender[BPRMFConfig]):
    """Matrix factorisation of sessions by items, blind to the order of clicks. It does not learn during a run.

    With e_i for an item's vector, after the clicks x_1 ... x_t:

        score(i) = e_i . mean(e_x1, ..., e_xt)

    >>> from nextclick.recommenders.interface import Context
    >>> history = Sessions.of([[0, 1], [2, 3]] * 20)
    >>> history.clicks["seq"] = range(80)  # it tells the sessions apart by these
    >>> model = BPRMF(BPRMFConfig(units=8, learning_rate=0.1, epochs=30))
    >>> model.fit(Update(history, 0, 0, n_items=4), Context())
    >>> sorted(model.recommend(Sessions.of([[2]]), k=2).items[0].tolist())
    [2, 3]

    Reference: Rendle et al., "BPR: Bayesian Personalized Ranking from Implicit Feedback", UAI 2009.
    """

    config_type = BPRMFConfig
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "tuned": {"epochs": 30, "learning_rate": 0.05, "regularisation": 0.005}
    }
    search_space: ClassVar[dict[str, Range | list[Any]]] = {
        "units": [32, 64, 100, 200],
        "epochs": Range(10, 60),
        "learning_rate": Range(0.01, 0.2, log=True),
        "regularisation": Range(1e-4, 0.03, log=True),
        "sample_alpha": Range(0.0, 1.0),
    }

    def _trainer(self, history: Update, device: torch.device) -> BPRMFTrainer:
        return BPRMFTrainer(self.config, history, device)

    def _load(self, weights: Weights) -> None:
        self._table = torch.from_numpy(weights["items"])

    def _encode(self, queries: Sessions) -> np.ndarray:
        clicks, starts, _ = known_clicks(queries.latest(RECENT_CLICKS), self._weights["known"])
        items = torch.from_numpy(clicks["item"].astype(np.int64))
        with one_torch_thread():
            return embedding_bag(items, self._table, torch.from_numpy(starts)).numpy()[:, :-1]
