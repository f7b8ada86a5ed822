import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from premia import api
from premia.app.compare import main
from premia.core.errors import ConfigError
from premia.data.market import Market
from premia.store import save
from premia.store.comparing import compare
from premia.store.run_files import RunInfo
from premia.store.writer import claim
from tests.report.tools import chromium, compile_latex, opened

pytestmark = pytest.mark.filterwarnings("error")
STORED = Path(__file__).with_name("format_1")
RIDGE = "model=ridge split.train=36"


@cache
def run(model="ols", assets=60, months=100, train=24, cost=0.005, **settings):
    market = Market(assets=assets, months=months, characteristics=4)
    split, trading = {"train": train, "validation": 12}, {"cost": cost}
    return api.run(market, model=model, split=split, trading=trading, **settings)


def sharpe(returns):
    return returns.mean() / returns.std() * 12**0.5


def earning(record, portfolio, extra):
    """The record, had one portfolio earned `extra` more each month."""
    rows = record.returns.copy()
    rows.loc[rows.portfolio == portfolio, ["ret", "net"]] += extra
    return replace(record, returns=rows)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep #1")
    runs = {
        "model=ols": run(),
        RIDGE: run("ridge", train=36),
        "model=ols strategy=hl": run(strategy="hl"),
        "model=ols data.assets=40": run(assets=40, strategy="hl"),
        "model=ols trading.cost=0": run(cost=0, strategy="hl"),
    }
    for number, (typed, record) in enumerate(runs.items()):
        save(record, folder / str(number), report=False, overrides=["seed=0", *typed.split()])
        (folder / str(number) / "report.html").write_text(typed)
    with (
        pytest.raises(ValueError),
        claim(folder / "5", RunInfo(overrides=["seed=0", "model=R&D_%"])),
    ):
        raise ValueError("<script> did not converge")
    (shutil.copytree(folder / "2", folder / "6") / "returns.csv").write_text("date\n1,2\n")
    return folder


@pytest.fixture(scope="module")
def output(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    main([str(sweep), "-o", str(folder)])
    return folder


def table(folder, name):
    return pd.read_csv(folder / "tables" / f"compare_{name}.csv")


def test_like_runs_are_ranked_together_on_their_common_months(output):
    returns = run().returns.query("portfolio == 'hl_ew'")
    own = returns[returns.date.isin(run("ridge", train=36).returns.date)].net
    assert len(own) == len(returns) - 12
    found = table(output, "runs")
    assert found.set_index(["Run", "Portfolio"])["Net Sharpe"]["model=ols", "hl_ew"] == (
        pytest.approx(sharpe(own))
    )
    assert found.groupby("Group")["Net Sharpe"].is_monotonic_decreasing.all()
    assert found.groupby("Group")["Run"].agg(set).tolist() == [
        {"model=ols", RIDGE, "model=ols strategy=hl (2)"},
        {"model=ols data.assets=40"},
        {"model=ols trading.cost=0"},
    ]


def test_a_run_without_costs_is_not_crowned():
    verdict = compare(
        {"free": run(cost=0), "free too": run(cost=0, strategy="hl"), "OLS": run()}
    ).verdict
    assert verdict.startswith("No run is best overall: they differ in their costs")
    assert "free" not in verdict


def test_the_terms_are_the_costs_and_the_lag_but_not_how_often_a_run_trades():
    def on(**settings):
        return replace(run(strategy="hl"), config=settings)

    liquidity = {"name": "liquidity", "aum": 1e8}
    runs = {
        "flat": on(costs={"name": "flat"}, trading={"lag": 0}),
        "first release": on(),
        "quarterly": on(trading={"rebalance_every": 3}),
        "late": on(trading={"lag": 1}),
        "fund": on(costs=liquidity),
        "fund, with a curve": on(costs=liquidity | {"capacity": [1e9]}),
        "giant": on(costs=liquidity | {"aum": 1e10}),
    }
    assert "".join(compare(runs).tables["status"]["Group"]) == "1113224"


def test_the_verdict_says_what_the_winner_can_be_told_from():
    twins = {"A": run(strategy="hl"), "B": run("ridge", strategy="hl")}
    assert "It cannot be told from" in compare(twins).verdict
    verdict = compare(twins | {"B": earning(twins["B"], "hl_ew", 0.2)}).verdict
    assert "HL (EW) with B. It stands apart from every other portfolio. It beats 1/N" in verdict

    market = run().forecasts.groupby("date").realized.mean().dropna().to_numpy()
    noise = np.random.default_rng(0).normal(0, market.std(), len(market))
    rows = twins["A"].returns.assign(ret=0.0, net=0.0)
    rows.loc[rows.portfolio == "hl_ew", "net"] = noise - noise.mean() + market.mean() + 0.003
    verdict = compare(replace(twins["A"], returns=rows)).verdict
    assert f"cannot be told from 1/N, at {sharpe(pd.Series(market)):.2f} before costs" in verdict


def test_real_runs_are_not_marked_as_simulated(tmp_path):
    real = replace(run(strategy="hl"), simulated=False)
    compare({"real": real, "made up": run(strategy="hl")}).save(tmp_path)
    found = table(tmp_path, "runs")
    assert "simulated" not in found
    assert found.groupby("Group")["Run"].first().tolist() == ["real", "made up (simulated)"]


def test_the_differences_include_the_predictors(output):
    found = table(output, "differences").set_index("Run").drop(columns="simulated")
    assert set(found) == {"data.assets", "model", "split.train", "strategy", "trading.cost"}
    fewer = replace(run(), predictors=run().predictors[1:])
    found = compare({"with": run(), "without": fewer}).tables["differences"]
    assert found["Without"].tolist() == ["", run().predictors[0]]


def test_failed_and_damaged_runs_are_listed_and_end_nothing(output):
    left_out = table(output, "status").query("Status != 'finished'")
    assert left_out["Status"].tolist() == ["failed", "skipped"]
    assert "damaged" in left_out["Detail"].iloc[1]
    assert "&lt;script&gt; did not converge" in (output / "report.html").read_text("utf-8")


def test_diebold_mariano_compares_different_forecasts_of_the_same_returns(output):
    first, second = run().forecasts.dropna(), run("ridge", train=36).forecasts.dropna()
    both = first.merge(second, on=["date", "asset", "realized"])
    gap = (both.realized - both.forecast_x) ** 2 - (both.realized - both.forecast_y) ** 2
    monthly = gap.groupby(both.date).mean().to_numpy()
    (t,) = sm.OLS(monthly, monthly**0).fit(cov_type="HAC", cov_kwds={"maxlags": 3}).tvalues
    found = table(output, "diebold_mariano")
    assert found["Run"].tolist() == ["model=ols", RIDGE]
    np.testing.assert_allclose(found[["(1)", "(2)"]], [[np.nan, t], [-t, np.nan]])
    within = table(output, "accuracy").set_index("Run")["p (MCS)"]
    assert within["model=ols"] == within["model=ols trading.cost=0"]
    assert np.isnan(within["model=ols data.assets=40"])


def test_size_groups_importance_and_gaps_follow_from_each_runs_own_rows():
    runs = {"OLS": run(), "Ridge": run("ridge", train=36)}
    tables = compare(runs, portfolio="hl_vw").tables
    common = runs["Ridge"].forecasts.date.unique()
    large = run().diagnostics["sizes"].query("size == 'large' and date in @common")
    r2 = 1 - large.squared_error.sum() / large.squared_return.sum()
    assert tables["size_groups"].set_index("Run").loc["OLS", "Large"] == pytest.approx(r2)

    effects = runs["Ridge"].diagnostics["importance"].groupby("predictor").importance.sum()
    shares = tables["importance"].set_index("Predictor")["Ridge"]
    assert shares.to_dict() == pytest.approx((effects / effects.sum()).to_dict())

    ols, ridge = (own.returns.query("portfolio == 'hl_vw'").net for own in runs.values())
    (gap,) = tables["run_tests"]["Sharpe gap"]
    assert gap == pytest.approx(sharpe(ols[-len(ridge) :]) - sharpe(ridge))
    assert len(common) > len(ridge)


def test_a_planted_gap_between_runs_is_found_and_the_choice_behind_it_named():
    record = run(strategy="hl")
    noise = np.random.default_rng(0).normal(0, 0.002, (4, len(record.returns) // 2))
    runs = [
        replace(
            earning(record, "hl_ew", np.c_[[noise[2 * a + b] + 0.03 * b] * 2].T),
            overrides=(f"seed={a}", f"sorts.groups={5 + 5 * b}"),
        )
        for a in (0, 1)
        for b in (0, 1)
    ]
    tables = compare(runs).tables
    sharpes = [sharpe(own.returns.query("portfolio == 'hl_ew'").net) for own in runs]
    assert tables["specification_curve"]["Net Sharpe"].tolist() == pytest.approx(sorted(sharpes))
    assert tables["design_spread"]["Design spread"][0] == pytest.approx(np.std(sharpes, ddof=1))
    first = tables["design_choices"].iloc[0]
    assert first[["Choice", "Highest with"]].tolist() == ["sorts.groups", "10"]
    assert first["Share of variance"] > 0.95
    tests = tables["run_tests"]
    planted = tests["Run"].str[-1] != tests["Against"].str[-1]
    assert ((tests["p (Holm)"] < 0.05) == planted).all()


def test_a_repeated_series_is_one_trial_and_earlier_trials_count():
    runs = [run(), run(strategy="hl"), run("ridge", train=36)]
    alone, after = compare(runs), compare(runs, earlier_trials=500)
    distinct = alone.tables["runs"]["Net Sharpe"].round(10).nunique()
    assert distinct < len(alone.tables["runs"])
    assert f"Trials: {distinct + 500}," in after.sections[0].text
    assert (after.tables["runs"]["Deflated Sharpe"] < alone.tables["runs"]["Deflated Sharpe"]).all()


def test_the_tables_fit_a_paper(output, tmp_path):
    assert "Overfull" not in compile_latex(sorted(output.glob("tables/*.tex")), tmp_path)
    assert not [path for path in output.glob("tables/*.tex") if "Allena" in path.read_text("utf-8")]


def test_a_row_links_to_its_run_and_the_page_fits_a_phone(output):
    with chromium() as browser, opened(browser, output / "report.html", width=390) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        link = page.locator("#table-compare_runs").get_by_role("link", name=RIDGE).first
        target = urlparse(link.evaluate("link => link.href")).path
    assert Path(unquote(target)).read_text() == RIDGE


def test_a_comparison_replaces_its_own_files_and_no_others(sweep, output, tmp_path):
    folder = shutil.copytree(output, tmp_path / "paper")
    (mine := folder / "tables/compare_mine.tex").write_text("mine")
    main([str(STORED), "-o", str(folder), "--each"])
    assert (folder / "runs/0/figures/cumulative_returns.pdf").read_bytes().startswith(b"%PDF")
    assert not (folder / "tables/compare_diebold_mariano.csv").exists()
    alone = compare(sweep / "2")
    alone.save(folder)
    assert mine.read_text() == "mine"
    assert not (folder / "runs").exists()

    (page := tmp_path / "report.html").write_text("mine")
    with pytest.raises(ConfigError, match=r"report\.html"):
        alone.save(tmp_path)
    assert page.read_text() == "mine"


def test_a_few_common_months_give_no_verdict_on_luck():
    assert "too few months" in compare([run(), run(train=82)]).verdict


def test_faults_are_named(sweep, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    out = ["-o", tmp_path / "out"]
    cases = {
        "There is no run": [tmp_path / "empty", *out],
        "None of these runs has results": [sweep / "5", sweep / "6", *out],
        "They have hl_ew, hl_vw": [sweep / "2", "--portfolio", "hl", *out],
        "holds a run": [sweep, "-o", sweep / "0"],
    }
    for message, arguments in cases.items():
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        assert stop.value.code == 1
        assert message in capsys.readouterr().err
