import numpy as np
import pytest
from scipy import stats

from premia.evaluation import search


def test_the_worked_example_of_bailey_and_lopez_de_prado():
    hurdle = search.expected_best(0.5 / 250, 100)
    assert hurdle == pytest.approx(0.1132, abs=1e-4)
    found = search.probabilistic_sharpe(2.5 / 250**0.5, hurdle, 1250, -3, 10)
    assert found == pytest.approx(0.9004, abs=1e-4)


def test_the_hurdle_is_the_mean_of_simulated_maxima():
    maxima = np.random.default_rng(0).normal(0, 0.2, (4000, 50)).max(1)
    assert search.expected_best(0.04, 50) == pytest.approx(maxima.mean(), rel=0.03)


def test_one_trial_is_not_deflated_and_more_trials_deflate_more():
    returns = np.random.default_rng(0).gamma(4, 0.02, (240, 1)) - 0.07
    r = returns[:, 0]
    s = r.mean() / r.std(ddof=1)
    variance = (1 - stats.skew(r) * s + (stats.kurtosis(r) + 2) / 4 * s**2) / 239
    alone, hurdle = search.deflated_sharpes(returns, 1)
    assert (alone[0], hurdle) == pytest.approx((stats.norm.cdf(s / variance**0.5), 0))
    assert search.deflated_sharpes(returns, 100)[0] < search.deflated_sharpes(returns, 5)[0] < alone


def test_the_best_of_many_worthless_trials_seldom_survives():
    sweeps = np.random.default_rng(0).normal(0, 0.05, (100, 120, 40))
    deflated = [search.deflated_sharpes(returns, 40)[0].max() for returns in sweeps]
    naive = [search.deflated_sharpes(returns, 1)[0].max() for returns in sweeps]
    assert np.mean(np.array(deflated) > 0.95) <= 0.05
    assert np.mean(np.array(naive) > 0.95) > 0.7


@pytest.mark.parametrize("models", [4, search.MOST_FOR_RANGE + 1])
def test_the_confidence_set_drops_a_bad_model_and_keeps_copies_together(models):
    losses = np.random.default_rng(0).normal(size=(200, models))
    losses[:, 0] += 1
    p = search.confidence_set(np.column_stack([losses, losses[:, 1] * (1 + 1e-13)]))
    assert p[0] < 0.01
    assert p[losses.mean(0).argmin()] == 1
    assert p[-1] == p[1]


def test_sharpe_losses_average_to_minus_the_sharpe_ratio():
    returns = np.random.default_rng(0).normal(0.01, [0.01, 0.2], (100, 2))
    expected = -returns.mean(0) / returns.std(0, ddof=1)
    assert search.sharpe_losses(returns).mean(0) == pytest.approx(expected)


def test_a_near_copy_does_not_cancel_the_earlier_trials():
    rng = np.random.default_rng(0)
    alone = rng.normal(0.01, 0.05, (120, 1))
    both = np.column_stack([alone, alone + rng.normal(0, 0.001, (120, 1))])
    hurdles = [search.deflated_sharpes(r, r.shape[1] + 500)[1] for r in (alone, both)]
    assert hurdles == pytest.approx([search.expected_best(1 / 120, 501)] * 2)
