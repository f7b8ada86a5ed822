import numpy as np
import pytest
import statsmodels.api as sm

from premia.evaluation import inference
from tests.evaluation.bootstraps import null_returns, rejection_rates, through_arch

BOOTSTRAPS = {False: inference.bootstrap_means, True: inference.bootstrap_sharpes}


@pytest.fixture
def sample():
    rng = np.random.default_rng(1)
    factors = rng.normal(0.005, 0.04, (408, 3))
    return null_returns(408, "AR(1)", rng) + factors @ rng.normal(0, 0.5, (3, 2)), factors


def newey_west(y, x):
    return sm.OLS(y, x).fit(cov_type="HAC", cov_kwds={"maxlags": 5}, use_t=True)


def test_newey_west_and_diebold_mariano_agree_with_statsmodels(sample):
    gap = sample[0][:, 0] - sample[0][:, 1]
    fit = newey_west(gap, np.ones(408))
    assert inference.diebold_mariano(gap) == pytest.approx((fit.tvalues[0], fit.pvalues[0]))


def test_alpha_agrees_with_statsmodels(sample):
    returns, factors = sample
    fit = newey_west(returns[:, 0], sm.add_constant(factors))
    expected = (fit.params[0], fit.tvalues[0], fit.params[0] * (12 / fit.scale) ** 0.5)
    for given in (factors, np.column_stack([factors, factors.sum(1), np.zeros(408)])):
        found = inference.factor_alpha(returns[:, 0], given)
        assert (found.alpha, found.t, found.information_ratio) == pytest.approx(expected)


def test_returns_that_the_factors_span_have_no_information_ratio(sample):
    returns, factors = sample
    spanned = factors @ [1, 2, 3]
    assert np.isnan(inference.factor_alpha(spanned, factors).information_ratio)
    pair = np.column_stack([spanned, returns[:, 0]])
    assert np.isnan(inference.bootstrap_sharpes(pair, factors, draws=99).p_value(0, 1))


@pytest.mark.parametrize("per_risk", [False, True])
@pytest.mark.parametrize("with_factors", [False, True])
def test_the_bootstrap_agrees_with_the_plain_one_through_arch(sample, per_risk, with_factors):
    returns, factors = sample[0], sample[1] if with_factors else None
    found = BOOTSTRAPS[per_risk](returns, factors, draws=499).p_value(0, 1)
    assert found == pytest.approx(through_arch(returns, factors, per_risk, 499))


def test_the_sharpe_test_has_memmels_standard_error_under_normality():
    returns = null_returns(60_000, "normal", np.random.default_rng(0))
    influence = inference.bootstrap_sharpes(returns, draws=1).sample_influence
    memmel = np.sqrt((2 - 2 * 0.5 + (1 - 0.5**2) / 12) / len(returns))
    assert np.linalg.norm(influence[:, 0] - influence[:, 1]) == pytest.approx(memmel, rel=0.08)


def test_size_with_both_sharpe_ratios_at_one():
    for rate in rejection_rates(408, "normal", samples=1500, alphas=False).values():
        assert 0.03 <= rate <= 0.07


def test_the_sharpe_test_sees_risk_and_the_mean_test_sees_leverage(sample):
    returns = sample[0]
    noisier = np.column_stack([returns[:, 0], 4 * returns[:, 1] - 3 * returns[:, 1].mean()])
    levered = returns * [1, 4]
    assert inference.bootstrap_sharpes(noisier).p_value(0, 1) < 0.05
    assert inference.bootstrap_means(noisier).p_value(0, 1) > 0.5
    assert inference.bootstrap_means(levered).p_value(0, 1) < 0.05
    unlevered = inference.bootstrap_sharpes(returns).p_value(0, 1)
    assert inference.bootstrap_sharpes(levered).p_value(1, 0) == unlevered


@pytest.mark.parametrize("per_risk", [False, True])
def test_a_pair_is_tested_alike_in_any_company_and_not_against_itself(sample, per_risk):
    returns, test = sample[0], BOOTSTRAPS[per_risk]
    crowd = test(np.column_stack([np.zeros(408), returns, returns]), draws=199)
    assert crowd.p_value(1, 2) == test(returns, draws=199).p_value(0, 1)
    assert np.isnan(crowd.p_value(1, 3))
