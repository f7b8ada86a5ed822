from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import eval_legendre

from premia.api import FitError, build, run
from premia.models.sieve import posterior
from premia.models.sieve.candidates import candidates
from premia.models.sieve.gram import cross_sectional_gram
from premia.models.sieve.sample import Sample
from premia.models.sieve.selection import select
from premia.models.sieve.terms import Terms, legendre, precisions
from premia.studies.planted import linear, plant, tails
from tests.panels import SHORT, SMALL, long_frame, small_panel, window


def relative_error(fit, month):
    return np.std(fit.predict(month) - month.truth)


def with_premium(panel, premium):
    return replace(panel, truth=premium, target=panel.target - panel.truth + premium)


def test_the_polynomials_are_scipys_at_unit_variance():
    u = np.linspace(-1, 1, 41, dtype=np.float32)
    for degree in range(9):
        expected = eval_legendre(degree, u.astype(float)) * np.sqrt(2 * degree + 1)
        assert_allclose(legendre(u, degree), expected, atol=2e-4)


def test_the_scores_and_the_gram_matrix_are_those_of_the_terms_written_out():
    panel = small_panel(months=30)
    panel = panel.keep(~np.isnan(panel.target))
    sample, months = Sample.of(panel), [m for m in panel.each_month() if m.n_rows]
    every = Terms(tuple(candidates(5).products))
    scores = [precisions(month) * month.target @ every(month) for month in months]
    assert_allclose(sample.scores[:, : len(every.products)], scores, atol=2e-4)

    selection = select(sample, panel)
    rows = np.vstack([selection.terms(m) * precisions(m)[:, None] ** 0.5 for m in months])
    rows[:, selection.level] = 0
    gram, sampled = cross_sectional_gram(sample, selection, panel)
    assert sampled == panel.n_rows
    assert_allclose(gram, rows.T @ rows / len(rows), atol=1e-4)


def test_it_finds_a_product_with_no_main_effects_among_many_characteristics():
    panel = small_panel(assets=300, months=81, characteristics=60, industries=0, macro=0)
    panel = with_premium(panel, 0.03 * panel.x[:, 41] * panel.x[:, 57])
    fit, month = posterior(window(panel, 80).train), panel.month(80)
    name, volatility = next(iter(fit.volatilities.items()))
    assert name == "c42 x c58" and volatility == pytest.approx(0.03 / 3, rel=0.2)
    assert relative_error(fit, month) < 0.4 * month.truth.std()


def test_it_beats_the_lasso_on_curves_and_keeps_up_on_slopes():
    noise = small_panel(assets=300, months=97, macro=0)
    for shape, most in ((tails, 0.85), (linear, 1.05)):
        errors = []
        for seed in range(3):
            panel = plant(noise, shape, 0.012, np.random.default_rng(seed))
            fits = (
                posterior(window(panel, 96).train),
                build("model", "lasso").fit(window(panel, 72, 24)),
            )
            errors.append([relative_error(fit, panel.month(96)) for fit in fits])
        sieve, lasso = np.linalg.norm(errors, axis=0)
        assert sieve < most * lasso


def test_a_factors_premium_is_not_hedged_away_in_a_wide_panel():
    """The Gram matrix sees few of these rows, and its error must not pass for a hedge."""
    panel = small_panel(assets=4000, months=61, characteristics=8, industries=0, macro=0)
    rng, size = np.random.default_rng(0), panel.x[:, 0]
    slopes = 0.03 + 0.03 * rng.standard_normal(61)
    returns = slopes[panel.month_of_row] * size + 0.05 * rng.standard_normal(panel.n_rows)
    fit, month = posterior(replace(panel, target=returns).window(0, 60)), panel.month(60)
    weights = month.x[:, 0] / np.sum(month.x[:, 0] ** 2)
    assert weights @ fit.predict(month) == pytest.approx(slopes[:60].mean(), rel=0.1)
    assert fit.error(month).quad(weights) ** 0.5 == pytest.approx(0.03 / 60**0.5, rel=0.3)


def test_the_order_of_rows_and_of_industries_makes_no_difference():
    panel, rng = small_panel(assets=250, months=41), np.random.default_rng(0)
    order = np.lexsort([rng.random(panel.n_rows), panel.month_of_row])
    shuffled = panel.with_rows(lambda column: column[order])
    shuffled = replace(
        shuffled, industry=2 - shuffled.industry, industry_names=panel.industry_names[::-1]
    )
    first, second = (posterior(p.window(0, 40)) for p in (panel, shuffled))
    month = panel.month(40)
    assert_allclose(second.predict(month), first.predict(month), atol=1e-7)
    assert_allclose(second.error(month).variance(), first.error(month).variance(), rtol=1e-4)


def test_raw_characteristics_are_ranked_first():
    keys = {"returns": "excess", "model": "sieve", "split": SHORT, "strategy": "hl"}
    ranked, raw = (run(long_frame(), features=name, **keys).forecasts for name in ("rank", "none"))
    assert_allclose(raw[["forecast", "se"]], ranked[["forecast", "se"]], atol=1e-7)


@pytest.mark.parametrize(
    "size",
    [
        {"assets": 2, "characteristics": 1, "industries": 0, "macro": 0},
        {"assets": 12, "characteristics": 94, "industries": 30, "macro": 8, "missing": 0.5},
    ],
)
@pytest.mark.parametrize("months", [2, 40])
def test_any_panel_gets_finite_errors_of_a_modest_rank(size, months):
    panel = small_panel(**size)
    fit, month = posterior(panel.window(0, months)), panel.month(50)
    error = fit.error(month)
    assert np.isfinite(fit.predict(month)).all() and error.loadings.shape[1] < 100
    assert error.variance().min() > 0 and error.variance().max() < 1


def test_without_characteristics_it_is_the_mean_with_its_classical_error():
    panel = small_panel(months=201, industries=0, macro=0)
    panel = replace(panel, x=panel.x[:, :0], names=(), ivol=None)
    means = [np.nanmean(month.target) for month in panel.window(0, 200).each_month()]
    fit, month = posterior(panel.window(0, 200)), panel.month(200)
    assert_allclose(fit.predict(month), np.mean(means), atol=2e-5)
    assert_allclose(fit.error(month).variance(), np.var(means, ddof=1) / 200, rtol=0.02)


def test_a_column_that_was_empty_in_training_is_uncertain_rather_than_ignored():
    panel = small_panel()
    blank = replace(panel, x=panel.x * np.float32([1, 1, 1, 1, 0]))
    fit = posterior(blank.window(0, 40))
    known, unknown = (fit.error(p.month(40)).centred_variance().mean() for p in (blank, panel))
    assert known < unknown < 2 * known


def test_one_month_is_refused_and_the_seed_is_idle():
    with pytest.raises(FitError, match="two or more months"):
        posterior(small_panel().window(0, 1))
    data = window(small_panel())
    fits = [build("model", "sieve").fit(replace(data, seed=seed)) for seed in (0, 1)]
    assert_array_equal(fits[0].mean, fits[1].mean)
    assert run(SMALL, model="sieve", split=SHORT).choices["uncertainty"] == "sieve"
