import shutil
from pathlib import Path

import pandas as pd
import pytest
import statsmodels.api as sm

from premia import api
from premia.app.compare import labels, main
from premia.data.market import Market
from premia.store import Run, open_run, save
from premia.store.run_files import RunInfo
from premia.store.writer import claim
from tests.report.tools import compile_latex

pytestmark = pytest.mark.filterwarnings("error")


def store(folder, overrides, assets=60, months=100, train=24, **settings):
    market = Market(assets=assets, months=months, characteristics=4)
    record = api.run(market, split={"train": train, "validation": 12}, **settings)
    save(record, folder, report=False, overrides=["seed=0", *overrides])


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    store(folder / "0", ["model=ols"], model="ols")
    store(folder / "1", ["model=ridge", "split.train=36"], model="ridge", train=36)
    store(folder / "2", ["model=ols", "strategy=hl"], model="ols", strategy="hl")
    store(folder / "3", ["model=ols", "data.assets=40"], model="ols", assets=40)
    with (
        pytest.raises(ValueError),
        claim(folder / "4", RunInfo(overrides=["seed=0", "model=R&D_%"])),
    ):
        raise ValueError("<script> did not converge")
    return folder


@pytest.fixture(scope="module")
def output(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    main([str(sweep), "-o", str(folder)])
    return folder


def table(folder, name):
    return pd.read_csv(folder / "tables" / f"compare_{name}.csv")


def test_runs_are_compared_on_their_common_months(sweep, output):
    returns = [open_run(sweep / name).record().returns for name in "01"]
    own = returns[0][returns[0].date.isin(returns[1].date)].query("portfolio == 'hl_ew'").net
    assert len(own) == returns[0].date.nunique() - 12
    found = table(output, "runs").set_index(["Run", "Portfolio"])["Net Sharpe"]
    assert found["model=ols", "hl_ew"] == pytest.approx(own.mean() / own.std() * 12**0.5)
    assert found.is_monotonic_decreasing


def test_a_failed_run_is_listed_as_failed(output):
    failed = table(output, "status").query("Status != 'finished'")
    assert failed[["Run", "Status"]].to_numpy().tolist() == [["model=R&D_%", "failed"]]
    page = (output / "report.html").read_text("utf-8")
    assert "&lt;script&gt; did not converge" in page


def test_diebold_mariano_compares_different_forecasts_of_the_same_returns(sweep, output):
    first, second = (open_run(sweep / name).record().forecasts.dropna() for name in "01")
    both = first.merge(second, on=["date", "asset", "realized"])
    gap = (both.realized - both.forecast_x) ** 2 - (both.realized - both.forecast_y) ** 2
    monthly = gap.groupby(both.date).mean().to_numpy()
    fit = sm.OLS(monthly, monthly**0).fit(cov_type="HAC", cov_kwds={"maxlags": 3})
    [found] = table(output, "diebold_mariano").itertuples()
    assert (found.Run, found.Against) == ("model=ols", "model=ridge split.train=36")
    assert pytest.approx(fit.tvalues[0]) == found.DM
    within = table(output, "accuracy").set_index("Run")["p (MCS)"]
    assert within["model=ols"] == within["model=ols strategy=hl"]
    assert within.isna().to_dict()["model=ols data.assets=40"]


def test_a_repeated_series_is_one_trial_and_earlier_trials_count(sweep, output, tmp_path, capsys):
    found = table(output, "runs")
    distinct = found["Net Sharpe"].round(10).nunique()
    assert distinct < len(found)
    main([str(sweep), "-o", str(tmp_path), "--earlier-trials", "500"])
    assert f"Trials: {distinct + 500}," in " ".join(capsys.readouterr().out.split())
    assert (table(tmp_path, "runs")["Deflated Sharpe"] < found["Deflated Sharpe"]).all()


def test_the_tables_compile(output, tmp_path):
    assert "Overfull" not in compile_latex(sorted(output.glob("tables/*.tex")), tmp_path)


def test_one_run_with_its_own_figures_as_pdf_replaces_an_older_comparison(sweep, output, tmp_path):
    folder = shutil.copytree(output, tmp_path / "again")
    main([str(sweep / "2"), "-o", str(folder), "--each"])
    assert (folder / "runs/0/figures/cumulative_returns.pdf").read_bytes().startswith(b"%PDF")
    assert not (folder / "tables/compare_diebold_mariano.csv").exists()
    assert "no two runs made different forecasts" in (folder / "report.html").read_text("utf-8")


def test_a_few_common_months_give_no_verdict_on_luck(sweep, tmp_path, capsys):
    store(tmp_path / "late", ["split.train=82"], model="ols", train=82)
    main([str(sweep), str(tmp_path / "late"), "-o", str(tmp_path / "out")])
    assert "too few months" in " ".join(capsys.readouterr().out.split())


def test_faults_are_named(sweep, tmp_path, capsys):
    store(tmp_path / "live", [], model="ols", months=37)
    (tmp_path / "empty").mkdir()
    out = ["-o", tmp_path / "out"]
    cases = {
        "There is no run": [tmp_path / "empty", *out],
        "None of these runs has results": [sweep / "4", *out],
        "share no test month": [sweep, tmp_path / "live", *out],
        "holds a run": [sweep, "-o", sweep / "0"],
    }
    for message, arguments in cases.items():
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        assert stop.value.code == 1
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["seed=1 model=ols", "model=nn3 +seed=1"], ["model=ols", "model=nn3"]),
        (["", "model=ols tracker=none"], ["the defaults", "model=ols"]),
        (["seed=1", "seed=1 threads=2", "seed=2"], ["seed=1 (0)", "seed=1 (1)", "seed=2"]),
    ],
)
def test_labels_are_the_overrides_that_differ(overrides, expected):
    runs = [
        Run(Path("sweep", str(number)), RunInfo(overrides=own.split()), "finished")
        for number, own in enumerate(overrides)
    ]
    assert labels(runs) == expected


def test_covariance_scores_are_cut_to_the_months_of_runs_without_them(sweep, tmp_path):
    store(tmp_path / "risk", ["risk=isotropic"], model="ols", risk="isotropic")
    main([str(tmp_path / "risk"), str(sweep / "1"), "-o", str(tmp_path / "out")])
    monthly = open_run(tmp_path / "risk").record().diagnostics["covariance"]
    found = pd.read_csv(tmp_path / "out/tables/covariance.csv")["risk=isotropic"]
    assert found[0] == pytest.approx(monthly["score"][12:].mean())
