"""`model=empirical_bayes`, against statsmodels and simulated truths."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from premia.api import FitError
from premia.models.empirical_bayes import EmpiricalBayes
from premia.models.linear import OLS
from tests.panels import small_panel, window


def test_strong_evidence_gives_weighted_least_squares_with_clustered_errors():
    panel = small_panel(months=301, industries=0, macro=0, characteristics=2)
    panel = replace(panel, target=panel.target + panel.x @ [0.5, -0.3])
    train = window(panel, 300).train
    train = train.keep(~np.isnan(train.target))
    weights, centred = [], []
    for month in train.each_month():
        weight = np.clip(month.ivol / np.median(month.ivol), 0.5, 2) ** -2.0
        weights.append(weight / weight.mean())
        centred.append(month.x - np.average(month.x, 0, weight))
    z = sm.add_constant(np.vstack(centred))
    expected = sm.WLS(train.target, z, np.concatenate(weights)).fit(
        cov_type="cluster", cov_kwds={"groups": train.month_of_row}
    )
    fit, last = EmpiricalBayes().fit(window(panel, 300)), train.month(299)
    rows = z[-last.n_rows :]
    assert fit.predict(last) == pytest.approx(rows @ expected.params, abs=1e-4)
    variance = ((rows @ expected.cov_params()) * rows).sum(1)
    assert fit.error(last).variance() == pytest.approx(variance, rel=0.03)


def test_it_beats_least_squares_among_idle_predictors_and_its_intervals_hold():
    errors, baseline, covered = [], [], []
    for seed in range(30):
        panel = small_panel(seed, assets=100, months=97, characteristics=40, nonlinear=0)
        month = panel.month(96)
        fit = EmpiricalBayes().fit(window(panel, 96))
        errors.append(fit.predict(month) - month.truth)
        baseline.append(OLS().fit(window(panel, 96)).predict(month) - month.truth)
        covered.append(np.mean(errors[-1] ** 2 < 1.96**2 * fit.error(month).variance()))
    assert np.concatenate(errors).std() < 0.8 * np.concatenate(baseline).std()
    assert 0.9 < np.mean(covered) < 0.99


def test_units_and_constant_columns_do_not_matter():
    panel = small_panel()
    x = np.column_stack([1000 * panel.x + 50, np.full(panel.n_rows, 0.1)])
    wider = replace(panel, x=x, names=(*panel.names, "constant"), target=100 * panel.target)
    plain, scaled = (EmpiricalBayes().fit(window(p)).predict(p.month(40)) for p in (panel, wider))
    assert scaled == pytest.approx(100 * plain, abs=1e-4)


@pytest.mark.parametrize("keys", [{"assets": 2, "characteristics": 90}, {"interactions": True}])
def test_more_predictors_than_months_give_modest_forecasts(keys):
    panel = small_panel(**{"characteristics": 30} | keys)
    fit, month = EmpiricalBayes().fit(window(panel)), panel.month(40)
    assert abs(fit.predict(month)).max() < 0.1
    assert 0 < fit.error(month).variance().min() < 0.1**2


def test_one_month_is_refused():
    with pytest.raises(FitError, match=r"split\.train"):
        EmpiricalBayes().fit(window(small_panel(), 1))
