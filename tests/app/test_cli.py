import json
import subprocess
import sys
from importlib import metadata

import pandas as pd
import pytest
import xxhash

from premia.api import Experiment
from premia.app.config import compose
from premia.app.run_folder import open_run

SORTS = ["hl", "confident_hl", "low_confident_hl", "one_percent_hl", "low_ivol_hl"]
HEAVY = {"torch", "pytorch_lightning", "pymc", "cvxpy", "wandb", "sklearn", "statsmodels", "arch"}
HEAVY |= {"matplotlib", "scipy", "ray", "optuna", "lightgbm"}


def test_a_run_stores_and_prints_what_the_library_gives(premia, project):
    ended = premia("seed=3", "hydra.run.dir=run")
    assert ended.code == 0
    assert {path.name for path in (project / "run").glob("[!.]*")} == {
        *("forecasts.parquet", "weights.parquet", "returns.csv", "metrics.json", "run.json"),
        *("report.html", "tables", "figures", "diagnostics", "covariances", "trades.csv"),
    }
    run = open_run("run")
    results, record = Experiment.from_config(compose(run.overrides)).run(), run.record()
    assert (run.status, run.info.fingerprint) == ("finished", results.fingerprint)
    assert json.loads((project / "run/metrics.json").read_text()) == pytest.approx(results.metrics)
    for name in ("forecasts", "weights", "returns", "factors"):
        pd.testing.assert_frame_equal(getattr(record, name), getattr(results, name))
    assert record.diagnostics.keys() == results.diagnostics.keys()
    for name, frame in results.diagnostics.items():
        pd.testing.assert_frame_equal(record.diagnostics[name], frame)
    for name in ("data", "choices", "simulated", "seed", "cost", "notes", "predictors"):
        assert getattr(record, name) == getattr(results, name)
    last = results.forecasts["date"].max()
    assert list(record.covariances) == [last]
    pd.testing.assert_frame_equal(record.covariances[last].error, results.covariances[last].error)
    assert "SIMULATED" in ended.out
    assert f"{results.metrics['confident_hl_ew/mean']:.2%}" in ended.out


def test_other_costs_and_strategies_refit_nothing(premia, contents, project):
    premia("hydra.run.dir=first")
    premia("hydra.run.dir=second", "strategy=hl", "trading.cost=0.01")
    premia("hydra.run.dir=cached")
    first, second = open_run("first").info.cache, open_run("second").info.cache
    assert (first["hits"], second["misses"]) == (0, 0)
    assert second["hits"] > 0
    assert contents(project / "cached") == contents(project / "first")


def test_an_edited_data_file_is_read_again(premia, project):
    panel = Experiment.from_config(compose(["data.assets=30", "data.months=30"])).data.load(0)
    frame = pd.DataFrame(
        {"date": panel.months[panel.month_of_row], "asset": panel.asset, "signal": panel.x[:, 1]}
    )
    base = ["data=file", "data.path=panel.parquet", "data.returns=excess", "tracker=none"]
    base += ["split.train=12", "split.validation=6", "model=ols", "strategy=hl"]
    for folder, sign in {"before": 1, "after": -1}.items():
        frame.assign(next_ret=sign * panel.target / 10).to_parquet(project / "panel.parquet")
        assert premia(f"hydra.run.dir={folder}", base=base).code == 0
    before, after = (open_run(name).record().forecasts["forecast"] for name in ("before", "after"))
    assert after.to_numpy() == pytest.approx(-before.to_numpy())
    info, file = open_run("after").info, project / "panel.parquet"
    assert info.inputs == {str(file): xxhash.xxh3_128_hexdigest(file.read_bytes())}
    assert {name: info.versions[name] for name in ("pyarrow", "hydra-core")} == {
        name: metadata.version(name) for name in ("pyarrow", "hydra-core")
    }


def test_a_study_runs_in_place_of_the_backtest(premia, project):
    ended = premia("study=table_k", "study.draws=20", "hydra.run.dir=run")
    assert (ended.code, open_run("run").status) == (0, "finished")
    assert "Table K" in ended.out
    assert "Table K" in (project / "run/report.html").read_text()
    assert not (project / "run/forecasts.parquet").exists()


@pytest.mark.parametrize(
    ("overrides", "strategies"),
    [
        ([], SORTS),
        (["strategy=hl"], ["hl"]),
        (["strategy=[hl,cmve]"], ["hl", "cmve"]),
        (["model=coco"], [*SORTS, "cmve", "equal_weight"]),
        (["model=coco", "strategy=hl"], ["hl"]),
        (["experiment=recommended", "strategy=[hl]"], ["hl"]),
        (["experiment=recommended", "strategy=long_only"], ["robust"]),
        (["strategy=hl", "strategy.mine={name:robust,net:1}"], ["hl", "mine"]),
    ],
)
def test_strategies_are_chosen_singly_or_as_a_list(overrides, strategies):
    assert list(compose(overrides)["strategy"]) == strategies


def test_an_experiments_settings_hold_for_a_strategy_that_stays():
    assert compose(["experiment=recommended", "strategy=robust"])["strategy"]["robust"]["adaptive"]


def test_a_target_replaces_an_option_and_its_defaults(project):
    (project / "theirs.py").write_text(
        "from premia.models.linear import Ridge\n"
        "class Stiff(Ridge):\n    macro_penalty: tuple[float, ...] = (7,)\n"
    )
    model = Experiment.from_config(compose(["model._target_=theirs.Stiff", "model.l2=3"])).model
    assert (type(model).__name__, model.l2, model.macro_penalty) == ("Stiff", (3,), (7,))


def test_a_users_file_takes_the_place_of_the_option_of_its_name(premia, project):
    (project / "conf/model").mkdir(parents=True)
    (project / "conf/model/lasso.yaml").write_text("_target_: premia.models.linear.OLS")
    assert premia("--config-dir=conf", "strategy=hl", "hydra.run.dir=run").code == 0
    assert open_run("run").info.choices["model"] == "ols"
    assert compose([])["model"]["name"] == "lasso"


def test_a_stored_run_is_repeated_and_what_changed_is_named(premia, plugin, project):
    premia("model=mine", "strategy=hl", "uncertainty=none", "seed=4", "hydra.run.dir=first")
    again = premia("--repeat", "first", "cache.enabled=false", "hydra.run.dir=again", base=())
    assert "are identical" in again.out
    assert "seed=4" in open_run("again").overrides
    premia("--repeat", "first", "model=ridge", "hydra.run.dir=other", base=())
    other = open_run("other").info
    assert (other.choices["model"], other.seed, other.config["split"]["train"]) == ("ridge", 4, 24)
    plugin.write_text(plugin.read_text().replace("1 * self.slope", "2 * self.slope"))
    edited = premia("--repeat", "first", base=(), prefix=())
    assert "Changed since the stored run: premia.plugins.mine" in edited.err
    assert "differ in forecasts.parquet" in edited.out


def test_a_fault_in_the_data_is_the_only_message(premia):
    lines = premia("split.train=500").err.splitlines()
    assert [line[:6] for line in lines if "rror" in line] == ["Error:"]


def test_questions_are_answered_from_the_classes(premia):
    assert premia("--version").out == f"premia {metadata.version('premia')}\n"
    assert "The penalty on the absolute coefficients." in premia("--help").out
    assert premia("--cfg", "job", "-p", "split").out.count("train: 24") == 1


def test_coco_brings_its_split_unless_the_user_chooses():
    assert compose(["model=coco"])["split"]["train"] == 96
    assert compose(["model=coco", "split=expanding"])["split"] == compose([])["split"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("modle=ols", "Did you mean model?"),
        ("+modle=ols", "Did you mean model?"),
        ("+cache.size=1", "no setting cache.size"),
        ("model=[ols,lasso]", "premia -m model=ols,lasso"),
        ("uncertainty=[gibbs,none]", "one uncertainty"),
        ("strategy.robust.net=1", "not among the run's strategies"),
        ("strategy=[robust,long_only]", "same portfolio"),
        ("study.draws=5", "study must be"),
        ("strategy=[]", "without a strategy"),
        ("~model", "without a model"),
        ("model=null", "must be a string or a list"),
        ("model._target_=no.such", "cannot be imported"),
        ("--repeat=nowhere", "run.json is missing"),
        ("split.trian=5", "Did you mean train?"),
        ("model=lasoo", "lasso, lewellen"),
        ("model=ols,lasso", "--multirun"),
        ("data=file", "Set data.path="),
        ("cache.dir=~/é", "inner quotes"),
        ("threads=0", "threads: Input should be greater"),
        ("seed=${nope}", "'nope' not found"),
        ("uncertainty=mc_dropout", "cannot work with model=lasso"),
    ],
)
def test_a_config_error_is_explained_and_writes_nothing(premia, project, override, message):
    ended = premia(override, base=())
    assert ended.code == 1
    assert message in ended.err
    assert "Traceback" not in ended.err
    assert "use +" not in ended.err
    assert not list(project.iterdir())


@pytest.mark.parametrize("arguments", [["--help"], ["model=nn3", "uncertainty=gibbs"]])
def test_help_and_config_errors_import_nothing_heavy(project, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "premia.app", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "hydra" in imported
    assert not imported & HEAVY
