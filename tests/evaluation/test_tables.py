"""The tables of one run, against plain pandas on its files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from premia.core.errors import ConfigError
from premia.data.features import Rank
from premia.data.prepare import prepare
from premia.data.universe import Universe
from premia.evaluation.alphas import alpha_table
from premia.evaluation.metrics import metrics
from premia.evaluation.pairs import alpha_tests, pairs
from premia.evaluation.portfolios import holdings_table
from premia.evaluation.returns import Returns
from premia.evaluation.table import Unavailable
from premia.report.run import report_table, report_tables
from tests.evaluation.runs import MARKET, market_run


@pytest.fixture(scope="module")
def tables():
    return dict(report_tables(market_run()))


@pytest.fixture(scope="module")
def rows():
    """The forecasts, beside what the panel knew of each asset."""
    panel = prepare(MARKET.load(0), Rank(), Universe())
    known = {
        "date": pd.to_datetime(panel.months[panel.month_of_row]) + pd.offsets.MonthEnd(),
        "asset": panel.asset_names[panel.asset],
        "cap": panel.market_cap,
        "nyse": panel.nyse,
        "industry": np.array(panel.industry_names)[panel.industry],
        "bm": panel.x[:, panel.names.index("bm")],
        "raw_bm": MARKET.load(0).x[:, panel.names.index("bm")],
    }
    merged = market_run().forecasts.merge(pd.DataFrame(known))
    return merged.assign(confidence=merged.forecast.abs() / merged.se)


def deciles(values, by):
    u = (values.groupby(by).rank() - 0.5) / values.groupby(by).transform("size")
    return np.where(u > 0.5, np.ceil((10 * u).round(9)), np.floor((10 * u).round(9)) + 1)


def series(portfolio, column="ret"):
    returns = market_run().returns
    return returns[returns.portfolio == portfolio].set_index("date")[column]


def test_metrics(rows):
    found, known = market_run().metrics, rows.dropna(subset="realized")
    errors = known.realized - known.forecast
    ics = [stats.spearmanr(m.forecast, m.realized)[0] for _, m in known.groupby("date")]
    assert found["oos_r2"] == pytest.approx(1 - (errors**2).sum() / (known.realized**2).sum())
    assert found["rank_ic"] == pytest.approx(np.mean(ics))
    assert found["test_months"] == rows.date.nunique() - 1
    for key, column in {"sharpe": "ret", "net_sharpe": "net"}.items():
        own = series("confident_hl_vw", column)
        assert found[f"confident_hl_vw/{key}"] == pytest.approx(own.mean() / own.std() * 12**0.5)


def test_intervals_use_each_refits_degrees_of_freedom(rows):
    run = market_run()
    refits = run.diagnostics["refits"].assign(dof=[2, 3, 5, 9, np.inf, 4])
    run = replace(run, diagnostics=run.diagnostics | {"refits": refits})
    tables, dof = dict(report_tables(run)), rows.merge(refits, on="fit_date").dof
    for level, found in tables["coverage"].to_numpy():
        low, high = stats.t.interval(level, dof, rows.forecast, rows.se)
        assert found == pytest.approx(rows.truth.between(low, high).mean())
    low, high = stats.t.interval(0.95, dof, rows.forecast, rows.se)
    score = high - low + 40 * ((low - rows.truth).clip(0) + (rows.truth - high).clip(0))
    assert metrics(run)["coverage"] == pytest.approx(rows.truth.between(low, high).mean())
    assert metrics(run)["interval_score"] == pytest.approx(score.mean())
    live = rows.date == rows.date.max()
    assert np.sort(tables["latest_forecasts"].Upper) == pytest.approx(np.sort(high[live]))


def test_alphas_pair_returns_with_the_factors_of_the_same_month(tables):
    own = series("hl_vw")
    factors = market_run().factors.set_index("date").loc[own.index]
    fit = sm.OLS(own, sm.add_constant(factors)).fit()
    assert tables["alphas"].set_index("Portfolio").Alpha["hl_vw"] == pytest.approx(fit.params.const)


@pytest.mark.parametrize("analysis", [alpha_table, alpha_tests])
def test_alphas_say_how_many_months_lack_a_factor(analysis):
    returns = Returns.of(market_run())

    def starting(month):
        return replace(returns, factors=returns.factors[month:].reindex(returns.gross.index))

    assert "test months" not in analysis(returns).note
    assert "in the 41 of 61 test months" in analysis(starting(20)).note
    with pytest.raises(Unavailable, match="11 test months have every factor"):
        analysis(starting(50))


def test_r_squared_against_the_mean_of_all_earlier_returns(tables, rows):
    panel = prepare(MARKET.load(0), Rank(), Universe())
    dates = pd.to_datetime(panel.months[panel.month_of_row]) + pd.offsets.MonthEnd()
    every, known = pd.Series(panel.realized, dates, float), rows.dropna(subset="realized")
    means = known.date.map({date: every[dates < date].mean() for date in known.date.unique()})
    r2 = 1 - ((known.realized - known.forecast) ** 2).sum() / ((known.realized - means) ** 2).sum()
    assert tables["accuracy"]["R-squared (mean)"][0] == pytest.approx(r2, abs=1e-6)


def test_drawdowns_and_subperiods_after_costs(tables):
    net = series("hl_vw", "net")
    wealth = pd.Series([1, *(1 + net).cumprod()])
    found = tables["downside"].set_index("Portfolio").loc["hl_vw"]
    assert found["Net drawdown"] == pytest.approx((1 - wealth / wealth.cummax()).max())
    late = net[-30:]
    found = tables["subperiods"].set_index("Portfolio").loc["hl_vw"]
    name = f"Net {late.index[0]:%Y-%m} to {late.index[-1]:%Y-%m}"
    assert found[name] == pytest.approx(late.mean() / late.std() * 12**0.5)


def test_leverage_and_net_exposure():
    run = market_run()
    tilted = run.weights.weight.where(run.weights.weight > 0, 0.3 * run.weights.weight)
    table = holdings_table(replace(run, weights=run.weights.assign(weight=tilted)), Returns.of(run))
    found = table.frame.set_index("Portfolio").loc["hl_vw", ["Leverage", "Net exposure"]]
    assert list(found) == pytest.approx([1.3, 0.7])


def test_errors_against_market_volatility(tables, rows):
    se, market = rows.groupby("date").se.mean(), market_run().factors.set_index("date").mkt
    trailing = pd.Series({date: market[:date][-12:].std() for date in se.index})
    found = tables["errors_and_volatility"].iloc[-1]
    assert found["Correlation"] == pytest.approx(stats.pearsonr(se, trailing)[0], abs=1e-5)
    changes = stats.pearsonr(np.diff(se), np.diff(trailing))[0]
    assert found["Of monthly changes"] == pytest.approx(changes, abs=1e-5)


def test_a_table_by_its_name(tables):
    pd.testing.assert_frame_equal(report_table(market_run(), "alphas"), tables["alphas"])
    with pytest.raises(ConfigError, match="alphas"):
        report_table(market_run(), "alpha")


def test_the_extreme_deciles_give_the_hl_portfolio(tables):
    spread = tables["forecast_deciles"].set_index("Decile").loc["High less low"]
    assert spread["Mean EW"] == pytest.approx(series("hl_ew").mean())
    assert spread["Mean VW"] == pytest.approx(series("hl_vw").mean())


def test_errors_by_confidence(tables, rows):
    groups = {
        "t-ratio within forecast groups": deciles(
            rows.confidence, [rows.date, deciles(rows.forecast, rows.date)]
        ),
        "t-ratio": deciles(rows.confidence, rows.date),
        "1 / standard error": deciles(1 / rows.se, rows.date),
    }
    found = tables["confidence_accuracy"].set_index("Confidence")
    for ranking, group in groups.items():
        mse = ((rows.realized - rows.forecast) ** 2).groupby(group).mean()
        r2 = 1 - mse / (rows.realized**2).groupby(group).mean()
        assert found.loc[ranking, "MSE"].to_numpy() == pytest.approx(mse.to_numpy())
        assert found.loc[ranking, "R-squared"].to_numpy() == pytest.approx(r2.to_numpy(), abs=1e-6)


def test_characteristics_by_confidence(tables, rows):
    found = tables["confidence_characteristics"].set_index(["Assets", "Characteristic"])
    premium = deciles(rows.forecast, rows.date)
    for name, own in {
        "All": rows,
        "Long leg": rows[premium == 10],
        "Short leg": rows[premium == 1],
    }.items():
        monthly = own.raw_bm.groupby([own.date, deciles(own.confidence, own.date)]).mean().unstack()
        assert found.loc[name, "bm"].to_numpy() == pytest.approx(
            monthly.mean().to_numpy(), abs=1e-6
        )
    surest = rows.assign(decile=deciles(rows.bm, rows.date))[
        deciles(rows.confidence, rows.date) == 10
    ]
    shares = pd.crosstab(surest.date, surest.decile, normalize="index").mean()
    shares = shares.reindex(np.arange(1.0, 11), fill_value=0).to_numpy()
    assert tables["most_confident"].set_index("Characteristic").loc[
        "bm"
    ].to_numpy() == pytest.approx(shares)


def test_size_groups_use_nyse_breakpoints(tables, rows):
    nyse = rows[rows.nyse].groupby("date").cap
    micro = rows[rows.cap < rows.date.map(nyse.agg(np.quantile, 0.2, method="hazen"))]
    known = micro.dropna(subset="realized")
    r2 = 1 - ((known.realized - known.forecast) ** 2).sum() / (known.realized**2).sum()
    assert tables["size_groups"].set_index("Size")["R-squared"].Micro == pytest.approx(r2, abs=1e-6)
    weights = market_run().weights.query("portfolio == 'hl_ew'")
    share = weights.merge(micro).weight.abs().sum() / weights.weight.abs().sum()
    assert tables["size_weights"].set_index("Portfolio").Micro.hl_ew == pytest.approx(share)


def test_industry_premiums_are_value_weighted(tables, rows):
    by = [rows.date, rows.industry]
    monthly = (rows.forecast * rows.cap).groupby(by).sum() / rows.cap.groupby(by).sum()
    found = tables["industry_premiums"].set_index("Industry").Forecast.sort_index()
    assert found.to_numpy() == pytest.approx(monthly.unstack().mean().to_numpy(), rel=1e-5)


def test_crises_are_dated_and_only_in_real_data(tables, rows):
    assert "crises" not in tables
    found = dict(report_tables(replace(market_run(), simulated=False)))["crises"].set_index(
        "Period"
    )
    covid = rows.date == "2020-03-31"
    assert list(found.index) == ["Covid", "All crises", "Other months", "All months"]
    assert found["Standard error"].Covid == pytest.approx(rows.se[covid].mean())
    assert found.Months["Other months"] == rows.date.nunique() - 1


def test_the_latest_positions_are_the_weights(tables):
    weights = market_run().weights
    live = weights[(weights.date == weights.date.max()) & (weights.portfolio == "confident_hl_vw")]
    found = tables["latest_positions"].set_index("Asset")["Confident-HL (VW)"]
    assert found[found != 0].to_dict() == dict(
        zip(live.asset.astype(str), live.weight, strict=True)
    )


def test_pairs_keep_to_one_weighting_and_other_portfolios_meet_both_benchmarks():
    names = ["confident_hl_ew", "hl_ew", "confident_hl_vw", "hl_vw", "cmve", "equal_weight"]
    gross = pd.DataFrame(1.0, range(30), names)
    found = pairs(Returns(gross, gross, gross, gross > 0, gross), "Tests")
    assert found == [(0, 1), (0, 5), (2, 3), (4, 0), (4, 5)]


def test_a_first_sort_that_is_rarely_held_leaves_the_others_tested():
    gross = pd.DataFrame(1.0, range(30), ["confident_hl_ew", "hl_ew", "low_ivol_hl_ew"])
    gross.iloc[5:, 0] = 0
    assert pairs(Returns(gross, gross, gross, gross > 0, gross), "Tests") == [(1, 2)]


def test_no_number_depends_on_row_order_or_asset_names(tables):
    run = market_run()

    def shuffled(frame):
        frame = frame.sample(frac=1, random_state=0)
        return frame.assign(asset=frame.asset.astype(str).str[::-1]) if "asset" in frame else frame

    files = {name: shuffled(getattr(run, name)) for name in ("forecasts", "weights", "returns")}
    trades = {"trades": shuffled(run.diagnostics["trades"])}
    other = replace(run, **files, diagnostics=run.diagnostics | trades)
    assert metrics(other) == pytest.approx(run.metrics)
    for name, frame in report_tables(other):
        expected = tables[name].drop(columns="Asset", errors="ignore")
        pd.testing.assert_frame_equal(frame[expected.columns], expected, rtol=1e-9)
