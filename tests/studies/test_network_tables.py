from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from premia.core.services import no_progress
from premia.studies.network_trials import RECIPES, NetworkTrials
from premia.studies.table_j import TableJ
from premia.studies.table_l import TableL, earnings

TINY = {"replications": 2, "assets": 40, "characteristics": 3, "months": 4, "epochs": 1}


def with_known_errors(monkeypatch, overstated):
    """In place of the networks: forecasts whose errors are normal, with a size that is known."""

    def trials(study, model, seed):
        rng, (assets, months) = np.random.default_rng(model), (500, 8)
        date = pd.date_range("2000-01-31", periods=months, freq="ME").repeat(assets)
        for recipe in [*RECIPES] * study.replications:
            truth, se = rng.normal(0, 0.02, len(date)), np.full(len(date), 0.01)
            columns = {"date": date, "fit_date": date[0], "truth": truth}
            columns |= {"forecast": rng.normal(truth, se), "se": se * overstated[recipe]}
            refits = pd.DataFrame({"fit_date": date[:1], "dof": np.inf})
            forecasts = pd.DataFrame(columns)
            yield recipe, SimpleNamespace(forecasts=forecasts, diagnostics={"refits": refits})

    monkeypatch.setattr(NetworkTrials, "trials", trials)


def test_table_j_gives_each_recipe_the_coverage_that_its_errors_imply(monkeypatch):
    overstated = dict(zip(RECIPES, (0.5, 1), strict=True))
    with_known_errors(monkeypatch, overstated)
    (section,) = TableJ().run(0, no_progress)
    frame = section.tables[0].frame
    for recipe, factor in overstated.items():
        expected = 2 * norm.cdf(factor * norm.ppf((1 + frame["Level"]) / 2)) - 1
        assert_allclose(frame[recipe], expected, atol=0.015)


def test_table_l_gives_the_returns_of_sorts_on_normal_forecasts(monkeypatch):
    with_known_errors(monkeypatch, dict.fromkeys(RECIPES, 1))
    (section,) = TableL(replications=2).run(0, no_progress)
    rule = section.tables[0].frame.query("Rule == 1").set_index("Portfolio")
    spread, forecasts = 2 * norm.pdf(norm.ppf(0.8)) / 0.2, np.hypot(0.02, 0.01)
    expected = {"predicted": spread * forecasts, "average": spread * 0.02**2 / forecasts}
    for column, value in expected.items():
        assert rule.loc["HL", f"MC dropout, {column}"] == pytest.approx(value, rel=0.03)
    assert rule.loc["True HL", "MC dropout, average"] == pytest.approx(spread * 0.02, rel=0.03)


def test_each_recipe_runs_with_its_own_errors_on_the_same_markets():
    trials = list(TableJ(**TINY).trials(3, 0))
    methods = [results.choices["uncertainty"] for _, results in trials]
    assert methods == ["mc_dropout", "sieve"] * 2
    truths = [results.forecasts["truth"] for _, results in trials]
    assert truths[0].equals(truths[1]) and not truths[0].equals(truths[2])


def test_table_l_rules_by_hand():
    """With forecasts 1..100, rule 1 holds 81-100 against 1-20, and keeps four of each."""
    forecast = np.arange(1.0, 101)
    month = {"date": pd.Timestamp("2000-01-31"), "forecast": forecast, "se": forecast}
    frame = pd.DataFrame(earnings(pd.DataFrame(month | {"truth": forecast / 2})))
    frame = frame.set_index(["Portfolio", "Rule"])
    assert list(frame.loc["HL", "predicted"]) == pytest.approx([80, 70, 90])
    assert list(frame.loc["HL", "average"]) == pytest.approx([40, 35, 45])
    assert frame.loc["Confident-HL, 1 / s.e.", "predicted"][1] == pytest.approx(82.5 - 2.5)
