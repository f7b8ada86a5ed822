"""The risk models, against simulated returns whose covariance is known."""

from dataclasses import replace

import numpy as np
import pytest

from premia.core.errors import ConfigError, FitError
from premia.core.lowrank import LowRank
from premia.core.panel import Panel
from premia.risk.factor import FactorRisk
from premia.risk.isotropic import IsotropicRisk


def simulate(assets, months=121, seed=0):
    """A market with uneven betas, one characteristic factor and one that no column shows."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (assets, 3))
    beta, hidden = rng.normal(1, 0.3, assets), rng.normal(size=assets)
    volatility = 0.07 * np.exp(0.4 * x[:, 1] + 0.25 * rng.normal(size=assets))
    truth = LowRank(np.column_stack([0.05 * beta, 0.03 * x[:, 0], 0.025 * hidden]), volatility**2)
    returns = rng.normal(size=(months, 3)) @ truth.loadings.T
    returns += volatility * rng.normal(size=(months, assets))
    panel = Panel(
        months=np.datetime64("2000-01") + np.arange(months),
        offsets=assets * np.arange(months + 1),
        asset=np.tile(np.arange(assets), months),
        asset_names=np.arange(assets),
        x=np.tile(x, (months, 1)).astype(np.float32),
        names=("value", "noisiness", "junk"),
        target=returns.ravel(),
        macro=np.zeros((months, 0)),
        factors=np.zeros((months, 0)),
    )
    return panel, truth


def last_month(risk, panel):
    last = panel.n_months - 1
    return risk.fit(panel.window(0, last), 0)(panel.month(last).without_outcomes())


def dense(covariance):
    return covariance.loadings @ covariance.loadings.T + np.diag(covariance.diagonal)


@pytest.mark.parametrize("assets", [30, 400])
@pytest.mark.parametrize(("lasting_beta", "least"), [(1, 0.9), (0.67, 0.85)])
def test_optimised_portfolios_come_near_the_true_optimum(assets, lasting_beta, least):
    """These betas never drift, so the default's doubt of them has a price."""
    efficiency, calibration = [], []
    for seed in range(8):
        panel, truth = simulate(assets, seed=seed)
        estimate = last_month(FactorRisk(lasting_beta=lasting_beta), panel)
        mean = 1 + panel.month(0).x @ np.array([1.0, 0, 1])
        weights = estimate.solve(mean)
        efficiency.append(weights @ mean / np.sqrt(truth.quad(weights) * mean @ truth.solve(mean)))
        calibration.append([estimate.quad(w) / truth.quad(w) for w in (weights, np.ones(assets))])
    assert np.mean(efficiency) > least
    assert np.sqrt(np.mean(calibration, 0)) == pytest.approx(1, abs=0.15)


def test_components_find_the_hidden_factor_and_ignore_noise():
    panel, truth = simulate(400)
    bet = truth.loadings[:, 2] - truth.loadings[:, 2].mean()
    found, blind = (last_month(FactorRisk(components=n), panel) for n in (10, 0))
    assert blind.quad(bet) < 0.2 * truth.quad(bet) < 0.5 * found.quad(bet)
    sizes = np.sort((found.loadings[:, blind.loadings.shape[1] :] ** 2).sum(0))
    assert sizes[:-1].sum() < 0.15 * sizes[-1]


def test_a_new_listing_gets_the_variance_of_its_peers():
    panel, truth = simulate(400)
    listed = panel.keep((panel.asset >= 100) | (panel.month_of_row == panel.n_months - 1))
    new, true = last_month(FactorRisk(), listed).diagonal[:100], truth.diagonal[:100]
    assert new.mean() == pytest.approx(true.mean(), rel=0.25)
    assert np.corrcoef(np.log(new), np.log(true))[0, 1] > 0.5


def test_rows_without_a_return_count_as_absent():
    panel, _ = simulate(200)
    known = (panel.asset < 80) | (panel.month_of_row == panel.n_months - 1)
    blank = replace(panel, target=np.where(known, panel.target, np.nan))
    expected = dense(last_month(FactorRisk(), panel.keep(known)))
    assert dense(last_month(FactorRisk(), blank)) == pytest.approx(expected)


def test_row_order_and_copied_columns_do_not_matter():
    panel, _ = simulate(80)
    order = np.random.default_rng(1).permutation(80)
    rows = (panel.offsets[:-1, None] + order).ravel()
    shuffled = replace(panel, x=panel.x[rows], target=panel.target[rows])
    expected = dense(last_month(FactorRisk(), panel))
    assert dense(last_month(FactorRisk(), shuffled)) == pytest.approx(expected[order][:, order])
    copied = replace(panel, x=panel.x[:, [0, 1, 2, 2]], names=(*panel.names, "copy"))
    assert dense(last_month(FactorRisk(), copied)) == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("risk", [FactorRisk(), IsotropicRisk()])
@pytest.mark.parametrize("seed", range(20))
def test_ragged_panels_give_a_positive_definite_covariance(risk, seed):
    rng = np.random.default_rng(seed)
    panel, _ = simulate([1, 2, 5, 90][seed % 4], months=int(rng.integers(12, 40)), seed=seed)
    target = np.where(rng.random(panel.n_rows) < 0.1, np.nan, panel.target)
    panel = replace(panel, target=target, industry=panel.asset % 3 - 1, industry_names=("a", "b"))
    present = (
        rng.random(panel.n_rows) < rng.choice([0, 0.1, 1, 1], panel.n_months)[panel.month_of_row]
    )
    present[panel.offsets[-4:-1]] = True
    estimate = last_month(risk, panel.keep(present))
    assert np.isfinite(estimate.loadings).all()
    assert 1e-6 < estimate.diagonal.min() <= estimate.variance().max() < 1


def test_isotropic_is_the_pooled_variance_of_its_window():
    panel, _ = simulate(20)
    estimate = last_month(IsotropicRisk(window=24), panel)
    assert dense(estimate) == pytest.approx(panel.window(96, 120).target.var(ddof=1) * np.eye(20))


def test_unusable_input_is_named():
    panel, _ = simulate(20)
    with pytest.raises(ConfigError, match=r"risk\.characteristics names size"):
        last_month(FactorRisk(characteristics="size"), panel)
    for risk in FactorRisk(), IsotropicRisk():
        with pytest.raises(FitError, match="no variation"):
            last_month(risk, replace(panel, target=0 * panel.target))


def test_with_too_many_characteristics_those_that_move_returns_are_kept():
    panel, _ = simulate(100)
    rng = np.random.default_rng(1)
    # Redrawn each month, so that neither a stock's record nor a component can stand in for them.
    x = rng.uniform(-1, 1, (panel.n_rows, 40)).astype(np.float32)
    target = panel.target + x[:, 33] * rng.normal(0, 0.04, panel.n_months)[panel.month_of_row]
    panel = replace(panel, x=x, names=tuple(map(str, range(40))), target=target)
    bet = x[-100:, 33] - x[-100:, 33].mean()
    found, blind = (last_month(FactorRisk(characteristics=c), panel) for c in (None, ()))
    assert found.quad(bet) == pytest.approx((0.04 * bet @ bet) ** 2, rel=0.5)
    assert blind.quad(bet) < 0.3 * found.quad(bet)


def test_a_stale_price_is_not_taken_for_a_safe_asset():
    panel, _ = simulate(400)
    stale = replace(panel, target=np.where(panel.asset == 0, 0, panel.target))
    variances = last_month(FactorRisk(characteristics=(), components=0), stale).diagonal
    assert variances[0] >= 0.099 * np.median(variances)


@pytest.mark.parametrize("stray", [1, 3, 20])
def test_a_month_of_a_few_stray_returns_counts_as_a_gap(stray):
    panel, _ = simulate(400)
    others = panel.month_of_row != 118
    kept = others | (panel.asset < stray)
    expected = last_month(FactorRisk(), panel.keep(others))
    for thin in panel.keep(kept), replace(panel, target=np.where(kept, panel.target, np.nan)):
        assert dense(last_month(FactorRisk(), thin)) == pytest.approx(dense(expected))


def test_a_price_style_is_a_factor_even_if_no_model_forecasts_from_it():
    panel, _ = simulate(200)
    rng = np.random.default_rng(1)
    past = rng.uniform(-1, 1, panel.n_rows)
    target = panel.target + past * rng.normal(0, 0.04, panel.n_months)[panel.month_of_row]
    bet = past[-200:] - past[-200:].mean()
    found, blind = (
        last_month(FactorRisk(), replace(panel, target=target, columns=columns)).quad(bet)
        for columns in ({"mom12m": past}, {})
    )
    assert found == pytest.approx((0.04 * bet @ bet) ** 2, rel=0.5)
    assert blind < 0.3 * found


def test_daily_volatility_sharpens_each_stocks_own_variance():
    panel, truth = simulate(400, months=25)
    daily = np.tile(np.sqrt(truth.diagonal / 21), 25)
    daily *= np.random.default_rng(1).lognormal(0, 0.06, len(daily))  # the error of 126 days
    monthly_only, with_days = (
        np.log(last_month(FactorRisk(), replace(panel, columns=c)).diagonal / truth.diagonal).std()
        for c in ({}, {"daily_volatility": daily})
    )
    assert with_days < 0.7 * monthly_only
