"""Alphas, betas and Allena's Tables E and F, against statsmodels."""

import pandas as pd
import pytest
import statsmodels.api as sm

from premia.evaluation import alphas, confident_sorts, inference
from premia.evaluation.returns import Returns
from tests.evaluation.runs import market_run

CARHART = ["mkt", "smb", "hml", "mom"]


@pytest.fixture(scope="module")
def returns():
    return Returns.of(market_run())


def regression(series, factors):
    return sm.OLS(series, sm.add_constant(factors)).fit(cov_type="HAC", cov_kwds={"maxlags": 3})


def information_ratio(fit):
    return fit.params.const * (12 / fit.scale) ** 0.5


def test_alphas_after_costs_and_by_set(returns):
    by_set = alphas.alphas_by_set_table(returns).frame.set_index(["Portfolio", "Costs"])
    for costs, frame in {"After": returns.net, "Before": returns.gross}.items():
        for name, columns in {"CAPM": ["mkt"], "FF3": CARHART[:3], "FF3+Mom": CARHART}.items():
            fit = regression(frame.hl_ew, returns.factors[columns])
            found = by_set.loc[("hl_ew", costs), [f"{name} alpha", f"{name} t"]]
            assert list(found) == pytest.approx([fit.params.const, fit.tvalues.const])
    net = alphas.alpha_table(returns).frame.set_index("Portfolio").loc["hl_ew"]
    fit = regression(returns.net.hl_ew, returns.factors)
    assert net["Net information ratio"] == pytest.approx(information_ratio(fit))


def test_betas(returns):
    fit = regression(returns.gross.hl_vw, returns.factors)
    found = alphas.beta_table(returns).frame.set_index("Portfolio").loc["hl_vw"]
    assert list(found) == pytest.approx([*fit.params[CARHART], fit.rsquared])


@pytest.mark.parametrize(
    ("factors", "every", "two"),
    [
        ("mkt", "CAPM", "CAPM"),
        ("a b", "All", "All"),
        ("mkt a", "CAPM All", "CAPM All"),
        ("mkt smb hml liq", "CAPM FF3 Other All", "FF3 Other"),
        ("mkt smb hml rmw cma mom mgmt perf", "CAPM FF3 FF3+Mom FF5 FF5+Mom SY All", "FF5+Mom SY"),
    ],
)
def test_factor_sets(factors, every, two):
    frame = pd.DataFrame(columns=factors.split())
    assert list(alphas.factor_sets(frame)) == every.split()
    assert list(alphas.two_factor_sets(frame)) == two.split()


def test_table_e_has_two_factor_sets_side_by_side(returns):
    table = confident_sorts.equal_size_table(market_run(), returns)
    found = table.frame.set_index("Portfolio").loc["Difference_vw"]
    pair = returns.gross[["confident_hl_vw", "one_percent_hl_vw"]]
    assert found["p (Sharpe)"] == inference.sharpe_gap(*pair.to_numpy().T)[1]
    for name, columns in {"FF3+Mom": CARHART, "CAPM": ["mkt"]}.items():
        factors = returns.factors[columns]
        confident, plain = (information_ratio(regression(pair[n], factors)) for n in pair)
        assert found[f"{name} squared IR"] == pytest.approx(confident**2 - plain**2)
        test = inference.bootstrap_sharpes(pair.to_numpy(), factors.to_numpy())
        assert found[f"p ({name} IR)"] == test.p_value(0, 1)


def test_table_f(returns):
    run = market_run()
    found = (
        confident_sorts.ivol_table(run, returns).frame.set_index("Portfolio").loc["low_ivol_hl_ew"]
    )
    fit = regression(returns.gross.low_ivol_hl_ew, returns.factors[["mkt"]])
    expected = [fit.params.const, fit.tvalues.const, information_ratio(fit)]
    assert list(found[["CAPM alpha", "CAPM t", "CAPM IR"]]) == pytest.approx(expected)
    formed = run.diagnostics["portfolios"].query("portfolio == 'low_ivol_hl_ew'")
    assert found["Forecast"] == pytest.approx(formed.forecast.iloc[:-1].mean())
