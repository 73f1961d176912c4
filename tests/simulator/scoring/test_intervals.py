import numpy as np
import pytest

from nextclick.simulator.scoring.intervals import FEWEST_SESSIONS, Estimate, Sample
from nextclick.simulator.scoring.ranks import rank_gains
from nextclick.simulator.scoring.verdict import judge

K = 20
GAINS = rank_gains(K)


def draw(random, n_sessions, skills):
    """Sessions of long-tailed length. Long ones are harder, and one session's lists hit or miss together."""
    lengths = np.ceil(random.lognormal(0.7, 0.9, n_sessions)).clip(1, 100).astype(int)
    ease = np.repeat(random.beta(1, 1, n_sessions) * lengths**-0.2, lengths)
    shared_luck, ranks = random.random(len(ease)), {}
    for name, skill in skills.items():
        luck = np.where(random.random(len(ease)) < 0.7, shared_luck, random.random(len(ease)))
        ranks[name] = (luck < ease * skill) * random.geometric(0.3, len(ease)).clip(1, K)
    return Sample(np.repeat(np.arange(n_sessions), lengths)), ranks


def figures(random, n_sessions):
    sample, ranks = draw(random, n_sessions, {"good": 1.0, "worse": 0.9})
    estimates = {}
    for metric, gain in GAINS.items():
        good, worse = gain[ranks["good"]], gain[ranks["worse"]]
        estimates[metric] = sample.mean(good)
        estimates[f"{metric} difference"] = sample.mean(worse - good)
        estimates[f"{metric} loss"] = sample.ratio(good - worse, good)
    return estimates


@pytest.mark.parametrize("n_sessions", [100, 1000])
def test_intervals_cover_the_true_value_93_to_97_times_in_100(n_sessions):
    random = np.random.default_rng(0)
    truth = figures(random, 1_000_000)
    trials = [figures(random, n_sessions) for _ in range(2000)]
    covered = {
        name: np.mean([trial[name].low <= true.value <= trial[name].high for trial in trials])
        for name, true in truth.items()
    }
    assert all(0.93 <= share <= 0.97 for share in covered.values()), covered


def test_the_interval_is_that_of_leaving_out_each_session_in_turn():
    sample, ranks = draw(np.random.default_rng(1), 41, {"model": 1})
    values = GAINS["mrr"][ranks["model"]]
    without = np.array([values[sample.sessions != session].mean() for session in range(41)])
    error = np.sqrt(40 / 41 * ((without - without.mean()) ** 2).sum())
    assert sample.mean(values).value == pytest.approx(values.mean())
    assert sample.mean(values).margin == pytest.approx(2.021 * error, rel=1e-3)  # Student's t at 40


def test_one_bot_session_widens_the_interval_instead_of_narrowing_it():
    hits = np.append(np.arange(1000) % 2, np.ones(50_000))
    estimate = Sample(np.minimum(np.arange(len(hits)), 1000)).mean(hits).as_share()
    assert estimate.low < 0.5 < estimate.value < estimate.high == 1


@pytest.mark.parametrize("n_sessions", [0, 1, FEWEST_SESSIONS - 1])
def test_too_few_sessions_get_no_interval_and_no_winner(n_sessions):
    sample = Sample(np.arange(n_sessions))
    ranks = {"always": np.ones(n_sessions, int), "never": np.zeros(n_sessions, int)}
    assert sample.mean(ranks["always"]) == Estimate(min(1, n_sessions))
    verdict, _ = judge(sample, ranks, K, "mrr")
    assert verdict.winner is None
    assert "too few sessions" in verdict.headline


@pytest.mark.parametrize("n_models", [2, 5])
def test_equal_models_rarely_get_a_winner(n_models):
    random, skills = np.random.default_rng(2), dict.fromkeys("abcde"[:n_models], 1.0)
    winners = [judge(*draw(random, 300, skills), K, "mrr")[0].winner for _ in range(600)]
    assert np.mean([winner is not None for winner in winners]) < 0.07


def test_pairing_finds_a_lead_that_overlapping_intervals_hide():
    sample, ranks = draw(np.random.default_rng(3), 500, {"base": 1})
    ranks["better"] = np.where(np.arange(len(ranks["base"])) % 100 == 0, 1, ranks["base"])
    base, better = (sample.mean(GAINS["mrr"][its]) for its in ranks.values())
    verdict, differences = judge(sample, ranks, K, "mrr")
    assert base.high > better.low
    assert (verdict.winner, verdict.headline) == ("better", "better wins on MRR@20.")
    assert differences["base"]["mrr"].value == pytest.approx(base.value - better.value)


def test_identical_models_are_called_unclear():
    sample, ranks = draw(np.random.default_rng(4), 200, {"a": 1, "weak": 0.1})
    verdict, _ = judge(sample, ranks | {"b": ranks["a"]}, K, "mrr")
    assert (verdict.winner, verdict.headline) == (None, "The difference between a and b is unclear.")


def test_the_verdict_says_when_another_metric_disagrees():
    sample = Sample(np.arange(100))
    ranks = {"sharp": np.arange(100) % 2, "broad": np.full(100, K)}
    assert judge(sample, ranks, K, "hr")[0].winner == "broad"
    verdict, _ = judge(sample, ranks, K, "mrr")
    assert (verdict.winner, verdict.headline) == ("sharp", "sharp wins on MRR@20, but not on every metric.")
    assert verdict.reasons[1].startswith("On HR@20, broad is ahead of sharp by 0.5000")
