import numpy as np
import pytest
import torch

from nextclick.errors import InputError
from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.neural.bert4rec import trainer
from nextclick.recommenders.neural.bert4rec.config import BERT4RecConfig
from nextclick.recommenders.neural.bert4rec.examples import PADDING, cloze_rows
from nextclick.recommenders.neural.hardware import CPU
from nextclick.recommenders.neural.training.random_source import RandomSource
from nextclick.recommenders.neural.transformer.blocks import Transformer, initial_tensors
from nextclick.recommenders.spec import ModelSpec
from tests.recommenders.neural.support import firsts, fitted, walks

A, B, C, D = range(4)


def test_trained_on_a_cycle_it_continues_the_cycle():
    cycles = [[(start + step) % 4 for step in range(12)] for start in range(4)] * 5
    assert firsts(fitted("bert4rec:epochs=10", cycles), [A, B], [C, D], [D], [B, C, D, A] * 10) == [C, A, A, B]


def test_only_the_last_max_length_minus_one_clicks_count():
    model = fitted("bert4rec:epochs=1,units=8,max_length=4", walks(50))
    long, cut, shorter = model.recommend(Sessions.of([[9, 8, 1, 2, 3], [1, 2, 3], [2, 3]]), 30).scores
    assert long == pytest.approx(cut, abs=1e-5)
    assert long != pytest.approx(shorter, abs=1e-5)


def test_sequences_that_share_a_row_do_not_see_each_other():
    model, prefixes = fitted("bert4rec:epochs=1,units=8", walks(50)), walks(40, seed=1)
    alone = [model.recommend(Sessions.of([prefix]), 5).scores[0] for prefix in prefixes]
    np.testing.assert_allclose(model.recommend(Sessions.of(prefixes), 5).scores, alone, atol=1e-5)


def test_a_mask_sees_both_sides_but_not_what_it_hides():
    config = BERT4RecConfig(units=8)
    tensors = initial_tensors(config, 9, RandomSource(0, CPU), causal=False)

    def middle_of(*items):
        rows = cloze_rows(Sessions.of([items]), 1, 0, np.random.default_rng(0))
        rows = rows._replace(wanted=torch.tensor([[False, True, False]]))
        return Transformer(config, tensors, causal=False)(rows, tensors["items"][rows.items.flatten(), :-1])

    assert torch.equal(middle_of(1, 2, 3), middle_of(1, 8, 3))
    assert not torch.allclose(middle_of(1, 2, 3), middle_of(8, 2, 3))
    assert not torch.allclose(middle_of(1, 2, 3), middle_of(1, 2, 8))


@pytest.mark.parametrize("last_share", [0, 0.7, 1])
def test_a_share_of_examples_mask_only_the_last_click_and_the_rest_random_clicks(last_share):
    rows = cloze_rows(Sessions.of([range(10)] * 3000), last_share, 0.5, np.random.default_rng(0))
    real = rows.sequences != PADDING
    masked = rows.wanted[real].view(3000, 10).numpy()
    only_last = masked[:, -1] & (masked.sum(axis=1) == 1)
    assert rows.items[real].tolist() == list(range(10)) * 3000
    assert masked.any(axis=1).all()
    assert only_last.mean() == pytest.approx(last_share, abs=0.03)
    assert masked[:, :-1].mean() == pytest.approx(0.5 * (1 - last_share), abs=0.02)


def test_fine_tuning_masks_only_last_clicks_in_the_last_epochs(monkeypatch):
    shares = []

    def recording(windows, last_share, *rest):
        shares.append(last_share)
        return cloze_rows(windows, last_share, *rest)

    monkeypatch.setattr(trainer, "cloze_rows", recording)
    fitted("bert4rec:units=8,epochs=3,fine_tune_epochs=1,last_share=0.2", walks(20))
    assert shares == [0.2, 0.2, 1]


def test_heads_must_divide_the_units():
    with pytest.raises(InputError, match="multiple of heads"):
        ModelSpec.parse("bert4rec:heads=3")
