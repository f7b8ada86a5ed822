import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from arch.bootstrap import MCS
from statsmodels.stats.multitest import multipletests

from premia.core.labels import placeless
from premia.evaluation import search
from premia.evaluation.comparison.design import sharpe_se, variance_shares
from premia.evaluation.comparison.returns import holm
from premia.evaluation.comparison.settings import Setup, choices, labels


def setups(*runs):
    """From (overrides, config) pairs, or from overrides alone."""
    pairs = [(run, {}) if isinstance(run, str) else run for run in runs]
    return [
        Setup(config.get("name"), overrides.split(), config, str(number))
        for number, (overrides, config) in enumerate(pairs)
    ]


LASSO, RIDGE = {"model": {"name": "lasso", "l1": [0.1]}}, {"model": {"name": "ridge", "l2": 1}}


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (["seed=1 model=ols", "model=nn3 +seed=1"], ["model=ols", "model=nn3"]),
        (["", "model=ols tracker=none"], ["the defaults", "model=ols"]),
        ([("", LASSO), ("model=ridge", RIDGE)], ["model=lasso", "model=ridge"]),
        ([("", LASSO), ("", RIDGE)], ["model=lasso", "model=ridge"]),
        (["seed=1", "seed=1 workers=2", "seed=2"], ["seed=1 (0)", "seed=1 (1)", "seed=2"]),
        (["data.path=/a/us.csv", "data.path=/b/uk.csv"], ["data.path=us.csv", "data.path=uk.csv"]),
        (
            [f"data=file data.path={'a' * 40}.csv model={m}" for m in ("ols", "nn3")]
            + ["model=coco"],
            ["data=file model=ols", "data=file model=nn3", "model=coco"],
        ),
        (["model.l2=0.012345678", "model.l2=0.1"], ["model.l2=0.01235", "model.l2=0.1"]),
        (
            [("seed=1", {"name": "A"}), ("seed=2", {"name": "A"}), ("seed=3", {"name": "B"})],
            ["A seed=1", "A seed=2", "B"],
        ),
        ([("seed=1 model=ols", {"name": "A"}), "seed=1 model=nn3"], ["A", "model=nn3"]),
    ],
)
def test_a_label_is_the_name_or_what_differs(runs, expected):
    assert labels(setups(*runs)) == expected


def test_a_components_own_settings_count_only_where_they_vary():
    other = {"model": {"name": "lasso", "l1": [0.2]}}
    assert choices(setups(("", LASSO), ("", RIDGE), ("", other))) == [
        {"model": "lasso", "model.l1": "0.1"},
        {"model": "ridge", "model.l1": "default"},
        {"model": "lasso", "model.l1": "0.2"},
    ]


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("factors", r"C:\Users\ada\ff.csv", "ff.csv"),
        ("holdings", "funds/now.csv", "now.csv"),
        ("dir", "scratch/cache", "cache"),
        ("path", "/home/ada", "x"),
        ("macro", "~/ada_macro.csv", "x_macro.csv"),
        ("address", "node17", "(address)"),
        ("store", "s3://fund/panel.parquet", "(address)"),
        ("signal", "b/m", "b/m"),
        ("module", "nets.Mine", "nets.Mine"),
    ],
)
def test_places_lose_their_folders_and_their_owner(key, value, expected, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ada")
    assert placeless(key, value) == expected


def test_variance_shares_are_type_two_sums_of_squares():
    generator = np.random.default_rng(0)
    levels = pd.DataFrame({key: generator.choice(list("xyz"), 40) for key in "abc"})
    results = (levels.a == "x") + 0.3 * (levels.b == "y") + generator.normal(0, 0.3, 40)
    fit = smf.ols("results ~ a + b + c", levels.assign(results=results)).fit()
    expected = sm.stats.anova_lm(fit, typ=2)["sum_sq"].drop("Residual") / fit.centered_tss
    assert variance_shares(results.to_numpy(), levels) == pytest.approx(expected.to_dict())


def test_the_sharpe_ratios_error_is_the_delta_method_on_hac_moments():
    returns = np.random.default_rng(0).gamma(2, 0.03, 400) - 0.04
    moments = np.column_stack([returns, returns**2])
    mean, square = moments.mean(0)
    gradient = np.array([square, -mean / 2]) / (square - mean**2) ** 1.5  # Lo (2002)
    covariance = sm.stats.sandwich_covariance.S_hac_simple(moments - moments.mean(0), 5) / 400**2
    expected = np.sqrt(12 * gradient @ covariance @ gradient)
    assert sharpe_se(returns) == pytest.approx(expected, rel=2e-3)


def test_holm_agrees_with_statsmodels_and_skips_what_was_not_tested():
    p = np.array([0.04, np.nan, 0.001, 0.3, 0.039, 0.8])
    tested = ~np.isnan(p)
    assert holm(p)[tested] == pytest.approx(multipletests(p[tested], method="holm")[1])
    assert np.isnan(holm(p)[1])


def test_the_reality_check_allows_for_picking_the_best():
    """Of 20 independent equals, the best leads by t = 2.33 about 1 - 0.99^20 of the time."""
    months = 600
    noise = np.random.default_rng(0).normal(size=(months, 20))
    losses = (noise - noise.mean(0)) / noise.std(0)
    losses[:, 0] -= 2.326 / months**0.5
    benchmark = np.zeros(months)
    assert search.reality_check(benchmark, losses[:, :1]) == pytest.approx(0.01, abs=0.01)
    assert search.reality_check(benchmark, losses) == pytest.approx(1 - 0.99**20, abs=0.04)


def test_the_confidence_set_of_many_columns_agrees_with_arch():
    generator = np.random.default_rng(0)
    losses = generator.normal(np.linspace(0, 0.8, 70), 1, (120, 70)) + generator.normal(
        size=(120, 1)
    )
    test = MCS(losses, 0.1, search.MCS_DRAWS, 2, "max", "circular", seed=0)
    test.compute()
    expected = test.pvalues["Pvalue"].sort_index().to_numpy()
    assert 5 < (expected < 0.1).sum() < 65
    assert search.confidence_set(losses) == pytest.approx(expected, abs=2e-3)
