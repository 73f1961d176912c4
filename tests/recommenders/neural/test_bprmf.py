import numpy as np
import pytest
import torch

from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.neural.bprmf import BPRMFConfig, BPRMFTrainer
from nextclick.recommenders.neural.hardware import CPU
from tests.recommenders.neural.support import fitted, history_of, walks


def test_a_sessions_vector_is_the_mean_of_its_items_vectors():
    model = fitted("bprmf:units=8,epochs=1", walks(50))
    vectors = model.weights()["items"][:, :-1]
    items, scores = model.recommend(Sessions.of([[3, 9, 3]]), 30)
    assert scores[0] == pytest.approx((vectors @ vectors[[3, 9, 3]].mean(axis=0))[items[0]], abs=1e-7)


def test_items_clicked_together_are_listed_together():
    rng = np.random.default_rng(0)
    sessions = [(5 * (number % 4) + rng.permutation(5)[:3]).tolist() for number in range(400)]
    model = fitted("bprmf:units=8,learning_rate=0.1,batch_size=64", sessions)
    lists = model.recommend(Sessions.of([[0], [17, 19]]), 5).items
    assert np.sort(lists).tolist() == [[0, 1, 2, 3, 4], [15, 16, 17, 18, 19]]


def test_a_step_descends_the_regularised_bpr_loss():
    config = BPRMFConfig(units=4, learning_rate=1.0, regularisation=0.3)
    trainer = BPRMFTrainer(config, history_of([[0, 1], [2, 1]]), CPU)
    tables = [trainer._sessions, trainer.tensors["items"]]
    sessions, items = (table.clone().requires_grad_() for table in tables)
    session, clicked, drawn = sessions[[0, 1, 1]], items[[1, 1, 2]], items[[2, 0, 0]]
    loss = -(session * (clicked - drawn)).sum(1).sigmoid().log().sum()
    (loss + 0.3 / 2 * torch.cat([session, clicked, drawn]).square().sum()).backward()

    trainer._step(torch.tensor([0, 1, 1]), torch.tensor([1, 1, 2, 2, 0, 0]))

    torch.testing.assert_close(tables, [sessions - sessions.grad, items - items.grad])
