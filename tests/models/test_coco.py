from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, t

from premia import api
from premia.core.design import predictors
from premia.core.errors import ConfigError, FitError
from premia.core.estimation import Fitted
from premia.core.model import Window
from premia.core.panel import Panel
from premia.evaluation.covariance import gls_factors
from premia.models.coco import Coco, covariates, estimator, reference, solver
from premia.models.coco.features import pivoted_cholesky
from premia.risk.coco import CocoRisk
from premia.uncertainty.bootstrap import Bootstrap
from premia.uncertainty.clustered import Clustered

KERNELS = ["cosine", "gaussian", "laplace", "inverse_multiquadric"]
PREMIUMS, VOLATILITIES = np.array([0.008, 0.006, -0.004]), np.array([0.05, 0.03, 0.02])
VARIANTS = [
    {},
    {"basis": "pivots"},
    {"idiosyncratic": "kernel", "idiosyncratic_rank": 3},
    {"macro_weight": 0.2},
    {"kernel": "gaussian"},
    {"kernel": "laplace", "idiosyncratic": "kernel", "idiosyncratic_rank": 2},
    {"kernel": "inverse_multiquadric", "macro_weight": 0.2},
]


def true_exposures(x):
    return np.column_stack([np.ones(len(x)), x[:, :2]])


def simulate(seed, months=24, assets=(5, 15), width=3, industries=0, macro=0, missing=0.1, tilt=0):
    """An unbalanced panel with three linear factors; `tilt` makes the own variance uneven."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(*assets, months)
    month = np.repeat(np.arange(months), sizes)
    x = rng.uniform(-1, 1, (len(month), width)).astype(np.float32)
    factors = PREMIUMS + VOLATILITIES * rng.standard_normal((months, 3))
    own = 0.08 * (1 + tilt * x[:, 0]) * rng.standard_normal(len(x))
    target = np.vecdot(true_exposures(x), factors[month]) + own
    return Panel(
        months=np.datetime64("2000-01") + np.arange(months),
        offsets=np.r_[0, sizes.cumsum()],
        asset=np.concatenate([np.arange(size) for size in sizes]),
        asset_names=np.arange(sizes.max()),
        x=x,
        names=tuple(f"c{j}" for j in range(width)),
        target=np.where(rng.random(len(x)) < missing, np.nan, target),
        industry=rng.integers(-1, industries, len(x)) if industries else None,
        industry_names=tuple(map(str, range(industries))),
        macro=rng.standard_normal((months, macro)),
        macro_names=tuple(f"m{j}" for j in range(macro)),
        factors=np.zeros((months, 0)),
    )


def window(panel, validation=0):
    end = panel.n_months - validation
    return Window(panel.window(0, end), panel.window(end, panel.n_months), seed=0)


def fit(panel, **keys):
    return Coco(**{"lambda_sy": 0.0, **keys}).fit(window(panel))


def last(panel):
    return panel.month(panel.n_months - 1)


def dense(covariance):
    return covariance.loadings @ covariance.loadings.T + np.diag(covariance.diagonal)


def scored_months(panel):
    months = ((month, ~np.isnan(month.target)) for month in panel.each_month())
    return [(month, known) for month, known in months if known.any()]


@pytest.mark.parametrize("keys", VARIANTS)
def test_the_loss_is_the_slides_dense_frobenius_loss(keys):
    panel = replace(simulate(0, assets=(0, 12), industries=2, macro=2), interactions=True)
    result = fit(panel, rank=8, **keys)
    losses = []
    for month, known in scored_months(panel):
        realised, mean = np.r_[1, month.target[known]], np.r_[1, result.predict(month)[known]]
        error = np.outer(realised, realised) - np.outer(mean, mean)
        error[1:, 1:] -= dense(result.risk(month))[np.ix_(known, known)]
        losses.append(np.sum(error**2) / known.sum())
    assert result.objective == pytest.approx(np.mean(losses), rel=1e-8)


@pytest.mark.parametrize("idiosyncratic", ["isotropic", "kernel"])
def test_the_penalised_minimum_is_that_of_the_slides_own_statement(idiosyncratic):
    """With raw kernel columns as features and K = k(pivots, pivots), written densely in cvxpy."""
    panel = simulate(1, months=10, assets=(5, 9), width=2, missing=0, tilt=0.7)
    keys = {"lambda_sy": 0.02, "lambda_id": 0.01, "idiosyncratic_floor": 1e-9}
    result = fit(panel, idiosyncratic=idiosyncratic, **keys)

    z = np.column_stack(
        [np.ones(panel.n_rows), panel.x * result.training.phi.covariates.characteristics]
    )
    z /= np.linalg.norm(z, axis=1)[:, None]
    pivots = z[[z[:, 1].argmax(), z[:, 1].argmin(), z[:, 2].argmax()]]
    gram = pivots @ pivots.T
    systematic, own = cp.Variable((4, 4), PSD=True), cp.Variable((3, 3), PSD=True)
    level = cp.Variable(nonneg=True)
    loss = 0
    for index, month in enumerate(panel.each_month()):
        phi = z[slice(*panel.offsets[index : index + 2])] @ pivots.T
        psi = np.block([[np.ones((1, 1)), np.zeros((1, 3))], [np.zeros((len(phi), 1)), phi]])
        variances = cp.hstack([0, level + cp.diag(phi @ own @ phi.T)])
        realised = np.r_[1, month.target]
        error = np.outer(realised, realised) - psi @ systematic @ psi.T - cp.diag(variances)
        loss += cp.sum_squares(error) / len(phi) / panel.n_months
    unit = np.mean([np.mean(month.target**2) for month in panel.each_month()])
    penalty = 0.02 * cp.trace(gram @ systematic[1:, 1:]) + 0.01 * (level + cp.trace(gram @ own))
    constraints = [systematic[0, 0] == 1] + [own == 0] * (idiosyncratic == "isotropic")
    minimum = cp.Problem(cp.Minimize(loss + unit * penalty), constraints).solve(cp.CLARABEL)
    assert result.objective == pytest.approx(minimum, rel=1e-6)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 10_000),
    months=st.integers(4, 40),
    most_assets=st.integers(4, 60),
    keys=st.sampled_from(VARIANTS),
    rank=st.integers(1, 9),
    penalty=st.sampled_from([0, 0.001, 0.1]),
)
def test_properties_on_random_unbalanced_panels(seed, months, most_assets, keys, rank, penalty):
    panel = simulate(seed, months, (1, most_assets), width=4, industries=3, macro=1, tilt=0.5)
    keys = {**keys, "rank": rank, "lambda_sy": penalty, "lambda_id": penalty}
    result, exact = fit(panel, **keys), fit(panel, **keys, solver="clarabel")
    assert result.objective == pytest.approx(exact.objective, rel=1e-6)

    month = last(simulate(seed + 1, 1, (20, 30), width=4, industries=3, macro=1))
    risk, phi, mean = result.risk(month), result.exposures(month), result.predict(month)
    sigma = dense(risk)
    assert np.linalg.eigvalsh(sigma).min() > 0
    portfolios = np.column_stack([gls_factors(phi, risk.diagonal, x)[0] for x in np.eye(len(phi))])
    residuals = np.eye(len(phi)) - phi @ portfolios
    scale = np.sqrt(np.abs(portfolios @ sigma @ portfolios.T).max() * sigma.max())
    assert np.abs(portfolios @ sigma @ residuals.T).max() < 1e-5 * scale
    cmve = np.linalg.solve(sigma, mean)
    spanned = portfolios.T @ np.linalg.lstsq(portfolios.T, cmve)[0]
    assert np.linalg.norm(spanned - cmve) <= 1e-5 * np.linalg.norm(cmve)


@pytest.mark.parametrize("name", ["clarabel", "scs"])
def test_the_solvers_give_the_same_forecast(name):
    panel = simulate(2, 30, (40, 80), width=12)
    ours, theirs = fit(panel), fit(panel, solver=name)
    assert (ours.solution.solver, theirs.solution.solver) == ("admm", name)
    month = last(panel)
    np.testing.assert_allclose(ours.predict(month), theirs.predict(month), atol=1e-5)
    np.testing.assert_allclose(dense(ours.risk(month)), dense(theirs.risk(month)), atol=2e-6)


def test_a_stalled_solve_is_handed_over_and_a_failed_one_is_an_error(monkeypatch):
    panel = simulate(3)
    converged = fit(panel)
    monkeypatch.setattr(solver, "MAX_STEPS", 1)
    rescued = fit(panel)
    assert rescued.summary()["solver"] == "clarabel"
    assert rescued.objective == pytest.approx(converged.objective, rel=1e-6)
    monkeypatch.setitem(reference.OPTIONS["clarabel"], "max_iter", 1)
    with pytest.raises(FitError, match="did not converge"):
        fit(panel)


@pytest.mark.parametrize("kernel", KERNELS)
def test_features_reproduce_the_kernel_matrix_up_to_their_stated_gap(kernel):
    panel = replace(simulate(4, 12, (8, 9), industries=2, macro=1, missing=0), interactions=True)
    keys = {"kernel": kernel, "bandwidth": 0.7, "macro_weight": 0.1}
    phi = fit(panel, rank=6, **keys).training.phi
    scale = phi.covariates
    weights = [1, *[scale.characteristics] * 3, *[scale.industries] * 2, scale.macro]
    weights += [scale.macro * scale.characteristics] * 3
    z = np.column_stack([np.ones(panel.n_rows), predictors(panel)]) * weights
    distance = cdist(z, z) / 0.7
    matrix = {
        "cosine": 1 - cdist(z, z, "cosine"),
        "gaussian": 1 + np.exp(-(distance**2) / 2),
        "laplace": 1 + np.exp(-distance),
        "inverse_multiquadric": 1 + 1 / np.sqrt(1 + distance**2),
    }[kernel]

    def left_by(features):
        rows = np.vstack([features(month) for month in panel.each_month()])
        return matrix - rows / features.norms @ rows.T

    remainder = left_by(phi)
    market = fit(panel, rank=1 if kernel == "cosine" else 2, **keys).training.phi
    assert np.linalg.eigvalsh(remainder).min() > -1e-5
    assert remainder.trace() / left_by(market).trace() == pytest.approx(phi.gap, rel=1e-4)
    if kernel == "cosine":  # no six features do better
        assert remainder.trace() == pytest.approx(np.linalg.eigvalsh(matrix)[:-6].sum(), rel=1e-4)


def test_pivots_are_lapacks():
    from scipy.linalg.lapack import dpstrf

    points = np.random.default_rng(0).standard_normal((40, 3))
    matrix = np.exp(-cdist(points, points))
    pivots, _, _ = pivoted_cholesky(lambda i: matrix[:, i], 40, 10, 0.0)
    assert pivots == list(dpstrf(matrix)[1][:10] - 1)


@pytest.mark.parametrize("keys", [{}, {"basis": "pivots"}, {"kernel": "gaussian"}])
def test_the_trace_tolerance_takes_as_few_features_as_meet_it(keys):
    panel = simulate(5, width=12)
    summary = fit(panel, tolerance=0.3, **keys).summary()
    assert summary["trace_gap"] <= 0.3
    assert "warning" not in summary
    short = fit(panel, tolerance=0.3, rank=summary["rank"] - 1, **keys).summary()
    assert short["trace_gap"] > 0.3
    assert "raise the rank" in short["warning"]


def test_the_rank_is_capped_at_the_kernels_and_collinear_columns_change_nothing():
    panel = simulate(6, industries=3)
    full = replace(panel, industry=np.maximum(panel.industry, 0))
    assert fit(full, rank=40).summary()["rank"] == 6
    empty = replace(full, x=np.column_stack([full.x, 0 * full.x[:, 0]]), names=(*full.names, "z"))
    np.testing.assert_allclose(fit(empty).predict(last(empty)), fit(full).predict(last(full)))


def test_with_the_constant_alone_it_is_the_one_factor_closed_form():
    panel = simulate(7, 60, (30, 31), missing=0)
    result, x = fit(panel, characteristic_weight=0), panel.target.reshape(60, 30)
    products = x.T @ x / 60
    common = (products.sum() - products.trace()) / (30 * 29)
    expected = common - x.mean() ** 2 + np.eye(30) * (products.trace() / 30 - common)
    np.testing.assert_allclose(result.predict(last(panel)), x.mean(), rtol=1e-6)
    np.testing.assert_allclose(dense(result.risk(last(panel))), expected, rtol=1e-6)


def test_it_recovers_a_known_mean_and_covariance():
    panel = simulate(8, 1500, (60, 120), tilt=0.4)
    month = last(panel)
    # Short characteristics leave the cosine features linear, as the truth is.
    result = fit(
        panel, idiosyncratic="kernel", idiosyncratic_floor=0.01, characteristic_weight=0.02
    )
    phi = true_exposures(month.x)
    risk, systematic = result.risk(month), phi * VOLATILITIES**2 @ phi.T
    assert np.abs(result.predict(month) - phi @ PREMIUMS).max() < 0.005
    error = risk.loadings @ risk.loadings.T - systematic
    assert np.linalg.norm(error) < 0.12 * np.linalg.norm(systematic)
    np.testing.assert_allclose(risk.diagonal, (0.08 * (1 + 0.4 * month.x[:, 0])) ** 2, rtol=0.15)


@pytest.mark.parametrize("scale", [1e-4, 1e6])
def test_the_market_factor_survives_any_scale_of_many_characteristics(scale):
    panel = simulate(9, 60, (80, 100), width=60)
    panel = replace(panel, x=panel.x * np.float32(scale))
    month = last(panel)
    variance = fit(panel, rank=3).risk(month).quad(np.full(month.n_rows, 1 / month.n_rows))
    realised = np.std([np.nanmean(month.target) for month in panel.each_month()])
    assert variance**0.5 == pytest.approx(realised, rel=0.1)


def test_the_candidate_with_the_best_gaussian_likelihood_is_chosen():
    split = window(simulate(10, 40, (60, 80), missing=0), validation=2)
    model = Coco(rank=[1, 4], lambda_sy=[30, 0])

    def score(result):
        return np.mean(
            [
                -2
                * multivariate_normal(result.predict(m), dense(result.risk(m))).logpdf(m.target)
                / m.n_rows
                - np.log(2 * np.pi)
                for m in split.validation.each_month()
            ]
        )

    scores = [score(candidate.fit(split)) for candidate in model.candidates()]
    assert np.argmin(scores) > 0
    assert model.validation_loss(model.fit(split), split.validation) == pytest.approx(min(scores))


def test_without_validation_returns_the_first_candidate_is_taken():
    split = window(simulate(11), validation=1)
    blind = replace(split, validation=split.validation.without_outcomes())
    assert Coco(lambda_sy=[5, 0]).fit(blind).summary()["lambda_sy"] == 5


@pytest.mark.parametrize("keys", VARIANTS)
def test_row_order_changes_nothing_even_among_tied_pivots(keys):
    panel = simulate(12, 12, (150, 200), industries=2, macro=1)
    panel = replace(panel, x=panel.x.round())
    order = np.lexsort([np.random.default_rng(0).random(panel.n_rows), panel.month_of_row])
    shuffled = replace(panel, **{k: getattr(panel, k)[order] for k in ("x", "target", "industry")})
    one, other, month = fit(panel, rank=5, **keys), fit(shuffled, rank=5, **keys), last(panel)
    np.testing.assert_allclose(one.predict(month), other.predict(month), atol=1e-9)
    np.testing.assert_allclose(dense(one.risk(month)), dense(other.risk(month)), atol=1e-9)


def test_a_rolling_cosine_step_reads_only_the_new_month(monkeypatch):
    panel, read = simulate(13, 30, (40, 50)), []
    fit(panel.window(0, 24))
    squares = covariates._squares
    monkeypatch.setattr(covariates, "_squares", lambda m: read.append(m.months[0]) or squares(m))
    rolled = fit(panel.window(1, 25))
    assert set(read) == {panel.months[24]}
    assert rolled.objective == pytest.approx(fit(replace(panel).window(1, 25)).objective, rel=1e-12)


@pytest.mark.parametrize("keys", [{}, {"basis": "pivots"}, {"macro_weight": 0.2}])
def test_fourth_moments_of_the_covariates_give_the_fit_that_the_rows_give(keys, monkeypatch):
    panel = simulate(19, assets=(0, 60), industries=2, macro=2, tilt=0.5)
    keys = {"idiosyncratic": "kernel", "rank": 5, "idiosyncratic_rank": 3, **keys}
    quick, month = fit(panel, **keys), last(panel)
    monkeypatch.setattr(estimator, "MOST_COVARIATES", 0)
    slow = fit(panel, **keys)
    assert type(quick.training.sample.variances) is not type(slow.training.sample.variances)
    np.testing.assert_allclose(dense(quick.risk(month)), dense(slow.risk(month)), atol=1e-9)
    errors = [dense(one.regression.truncation(month)) for one in (quick, slow)]
    np.testing.assert_allclose(*errors, atol=1e-9)


def test_a_bootstrap_refit_equals_a_fit_on_the_repeated_months():
    panel, model = simulate(14), Coco(lambda_sy=0.01)
    months = np.random.default_rng(0).integers(panel.n_months, size=panel.n_months)
    quick = model.refit(model.fit(window(panel)), window(panel), months)
    slow, month = model.fit(window(panel.resample(months))), last(panel)
    np.testing.assert_allclose(quick.predict(month), slow.predict(month), atol=1e-8)
    np.testing.assert_allclose(dense(quick.risk(month)), dense(slow.risk(month)), atol=1e-8)


@pytest.mark.parametrize(("method", "samples"), [(Clustered(), 200), (Bootstrap(draws=25), 50)])
def test_intervals_cover_the_true_premium(method, samples):
    model, covered = Coco(lambda_sy=0.001), []
    for seed in range(samples):
        panel = simulate(seed, 48, (30, 90), width=5)
        result, month = model.fit(window(panel)), last(panel)
        errors = method.estimate(Fitted(model, result, window(panel)))
        margin = t.ppf(0.975, errors.dof) * np.sqrt(errors.covariance(month).variance())
        truth = true_exposures(month.x) @ PREMIUMS
        covered.append(np.mean(np.abs(result.predict(month) - truth) < margin))
    assert np.mean(covered) == pytest.approx(0.95, abs=3 * np.std(covered) / samples**0.5)


@pytest.mark.parametrize("kernel", ["cosine", "gaussian"])
def test_clustered_errors_include_the_premium_that_a_low_rank_leaves_out(kernel):
    model, variances, squared_errors = Coco(kernel=kernel, rank=4, lambda_sy=0.001), [], []
    for seed in range(8):
        panel = simulate(seed, 60, (150, 200), width=20)
        extra = panel.x @ np.full(20, 0.005)
        panel = replace(panel, target=panel.target + extra)
        result, month = model.fit(window(panel)), last(panel)
        errors = Clustered().estimate(Fitted(model, result, window(panel)))
        truth = true_exposures(month.x) @ PREMIUMS + extra[-month.n_rows :]
        variances.append(errors.covariance(month).variance().mean())
        squared_errors.append(np.mean((result.predict(month) - truth) ** 2))
    assert np.mean(variances) == pytest.approx(np.mean(squared_errors), rel=0.25)


def test_an_industry_one_month_old_does_not_forecast_its_last_return():
    panel = simulate(15, 48, (60, 80), industries=3, missing=0)
    new = (panel.month_of_row == 47) & (panel.industry == 2)
    industry = np.where(new, 2, np.abs(panel.industry) % 2)
    panel = replace(panel, industry=industry, target=panel.target + 0.3 * new)
    model, month = Coco(), last(panel)
    result = model.fit(window(panel))
    assert np.abs(result.predict(month)).max() < 0.04
    errors = Clustered().estimate(Fitted(model, result, window(panel)))
    assert errors.covariance(month).variance().min() > 0.003**2


def test_more_features_than_assets_still_give_an_invertible_covariance():
    panel = simulate(16, 30, (3, 4), width=10, missing=0)
    panel = replace(panel, x=np.tile(panel.x[:3], (30, 1)))
    risk = fit(panel).risk(last(panel))
    assert risk.diagonal.min() > 0
    np.testing.assert_allclose(
        dense(risk), np.cov(panel.target.reshape(30, 3).T, ddof=0), atol=1e-7
    )


@pytest.mark.parametrize(("value", "message"), [(0.0, "are zero"), (np.nan, "no returns")])
def test_a_window_with_nothing_to_learn_is_an_error(value, message):
    panel = simulate(17)
    with pytest.raises(FitError, match=message):
        fit(replace(panel, target=np.full(panel.n_rows, value)))


@pytest.mark.parametrize(("months", "train"), [(40, (19, 39)), (10, (0, 9))])
def test_risk_coco_is_the_models_covariance_on_its_own_window(months, train):
    panel = simulate(18, months)
    split = Window(panel.window(*train), last(panel), seed=0)
    ours, expected = CocoRisk(train=20).fit(panel, 0), Coco().fit(split).risk
    np.testing.assert_allclose(dense(ours(last(panel))), dense(expected(last(panel))))


def test_a_run_brings_its_own_split_and_portfolios():
    data = {"name": "market", "assets": 120, "months": 104, "characteristics": 6}
    results = api.run(data, model="coco")
    assert len(results.diagnostics["refits"]) == 104 - 97
    assert {"cmve", "equal_weight", "hl_ew", "confident_hl_ew"} <= set(results.returns["portfolio"])
    assert (results.forecasts["se"] > 0).all()
    live = results.diagnostics["portfolios"].query("date == date.max()")
    assert (live["volatility"] > 0).all()
    with pytest.raises(ConfigError, match="residual=factor cannot work"):
        api.run(data, model="coco", residual="factor")
