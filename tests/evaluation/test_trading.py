"""The tables on costs, capacity, decay and attribution, against plain pandas on a run's files."""

from dataclasses import replace

import numpy as np
import pytest

from premia import api
from premia.data.market import Market
from premia.evaluation.headline import Headline
from premia.report.run import write_report

AUM, BORROW_FEE = 1e8, 0.012


@pytest.fixture(scope="module")
def run():
    panel = Market(assets=40, months=76, characteristics=4, industries=0).load(0)
    volume = np.random.default_rng(0).lognormal(16, 1, len(panel.asset_names))[panel.asset]
    columns = {"dollar_volume": volume, "spread": np.full(panel.n_rows, 0.002)}
    fund = {"name": "robust", "benchmark": "equal_weight", "tracking_error": 0.03}
    return api.run(
        replace(panel, columns=columns),
        model="ols",
        uncertainty="clustered",
        split={"train": 24, "validation": 12},
        strategy={"fund": fund, "hl": "hl", "equal_weight": "equal_weight"},
        costs={"name": "liquidity", "aum": AUM, "capacity": [1e9], "borrow_fee": BORROW_FEE},
    )


@pytest.fixture(scope="module")
def tables(run, tmp_path_factory):
    sections = write_report(run, tmp_path_factory.mktemp("report"))
    drawn = {figure.name for section in sections for figure in section.figures}
    assert {"capacity", "attribution"} <= drawn
    return {table.name: table.frame for section in sections for table in section.tables}


def earned(run, portfolio):
    return run.returns[run.returns.portfolio == portfolio].set_index("date")


def sharpe(returns):
    return returns.mean() / returns.std() * 12**0.5


def test_the_kinds_of_cost_add_up(run, tables):
    found, own = tables["costs"].set_index("Portfolio").loc["hl_ew"], earned(run, "hl_ew")
    assert found["Borrowing"] == pytest.approx(BORROW_FEE / 12)  # one unit is short
    assert found[["Spread", "Impact", "Borrowing"]].sum() == pytest.approx(
        (own.ret - own.net).mean()
    )
    traded = 2 * own.turnover.mean()
    assert found["Basis points a dollar"] * traded / 1e4 == pytest.approx(
        found.Spread + found.Impact
    )


def test_the_capacity_curve_passes_through_the_run_and_falls(run, tables):
    curve = tables["capacity"].set_index(["Portfolio", "Fund size"])["Net Sharpe"]
    for name in ("fund", "hl_ew"):
        assert curve[name, AUM] == pytest.approx(sharpe(earned(run, name).net))
    assert curve["hl_ew", 1e9] < curve["hl_ew", AUM]


def test_decay(run, tables):
    wide = run.forecasts.pivot(index="date", columns="asset")
    late = wide.forecast.shift(3).corrwith(wide.realized, axis=1)
    assert tables["decay"].set_index("Delay").Correlation[3] == pytest.approx(late.mean(), abs=2e-3)
    delayed = tables["delayed_returns"].set_index("Portfolio")
    assert delayed["Delay 0"].hl_ew == pytest.approx(sharpe(earned(run, "hl_ew").ret[12:]))


def test_attribution_adds_up(run, tables):
    totals = tables["attribution"].groupby("Portfolio").sum()
    assert totals["Return"].fund == pytest.approx(earned(run, "fund").ret.mean())
    assert totals[["Predicted risk", "Realised risk"]].to_numpy() == pytest.approx(1, abs=1e-5)


def test_a_fund_is_judged_against_its_benchmark(run, tables):
    market = earned(run, "equal_weight").ret
    active = earned(run, "fund").ret - market
    found = tables["tracking"].set_index("Portfolio").loc["fund"]
    assert found["Realised tracking error"] == pytest.approx(active.std() * 12**0.5)
    headline = Headline.of(run)
    assert (
        f"its benchmark (equal_weight, before costs), at {sharpe(market):.2f}" in headline.verdict
    )
    assert "for a fund of $100m" in headline.text()


def test_every_trade_is_on_the_page(run, tables):
    trades = run.diagnostics["trades"].query("portfolio == 'hl_ew' and trade != 0")
    found = tables["latest_trades"].set_index("Asset")["HL (EW)"]
    assert found[found != 0].to_dict() == dict(
        zip(trades.asset.astype(str), trades.trade, strict=True)
    )
    last = run.weights.query("portfolio == 'fund' and date == date.max()")
    positions = tables["latest_forecasts"].set_index("Asset").Position
    assert list(positions[last.asset.astype(str)]) == list(last.weight)
