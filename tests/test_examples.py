"""The tutorial and the examples run as written, and leave what they promise."""

import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from premia import api
from tests.installing import run_command

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_example(name):
    """The example's variables."""
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")


def test_the_tutorial(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    variables = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.S):
        if language == "python":
            exec(code, variables)
        else:
            run_command(*shlex.split(code), cwd=tmp_path)
    month, mine = variables["month"], variables["mine"]
    assert 0 < month.se(mine) < variables["best"]["se"].mean() < month.volatility(mine)
    target = variables["trades"]["target"]
    assert target.sum() == pytest.approx(1, abs=1e-4)
    assert target.between(-1e-6, 0.15 + 1e-6).all()
    assert (tmp_path / "outputs/comparison/report.html").is_file()


def test_the_horse_races_paper_compiles():
    example = run_example("horse_race")
    assert set(example["race"].tables["accuracy"]["Run"]) == set(example["FIELD"])
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is absent")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=example["FOLDER"], check=True)


def test_the_new_signal_is_tested_beside_others():
    results = run_example("new_signal")["results"]
    assert {"near_high", "mom12m"} <= set(results.predictors)
    assert "signal/useful" in results.metrics


def test_the_lightning_module_logs_and_gets_errors():
    results = run_example("lightning_module")["runs"]["GatedNet"]
    assert results.simulated
    assert "my_loss" in set(results.diagnostics["curves"]["curve"])
    assert (results.forecasts["se"] > 0).all()


def test_the_fund_trades_from_its_holdings_within_its_mandate():
    example = run_example("long_only_fund")
    trades = pd.read_csv(example["FOLDER"] / "run/trades.csv", index_col="asset")
    holdings = pd.read_csv(example["FOLDER"] / "holdings.csv", index_col="asset")["weight"]
    assert trades["held"].sub(holdings, fill_value=0).abs().max() < 1e-6
    assert trades["target"].sum() == pytest.approx(1, abs=1e-4)
    assert trades["target"].between(-1e-6, 0.15 + 1e-6).all()
    assert 0 < trades["trade"].abs().sum() / 2 < 0.1 + 1e-4


def test_the_sweep_leaves_an_offline_run_for_each_job(monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    jobs = sorted(run_example("wandb_sweep")["FOLDER"].glob("[0-9]"))
    assert [len(list(job.glob("tracker/wandb/offline-run-*/*.wandb"))) for job in jobs] == [1, 1]
    assert all(api.load(job).simulated for job in jobs)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_each_opens_as_a_notebook(path):
    cells = pytest.importorskip("jupytext").read(path).cells
    assert cells[0].cell_type == "markdown"
    assert len(cells) == path.read_text("utf-8").count("# %%")
