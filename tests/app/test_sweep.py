import importlib.util
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml
from threadpoolctl import threadpool_info

from premia.app.run_folder import find_runs
from premia.backtest import threads

LOOPBACK_ONLY = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-")
QUICK = ("model=mine", "uncertainty=none", "strategy=hl")


def requires(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"needs {module}")


def test_no_kind_of_failure_stops_another_job(premia, plugin):
    faults = "model.fault=raise,exit,kill,${nope},none"
    ended = premia("-m", *QUICK, faults, "hydra.sweep.dir=sweep", "hydra.sweeper.max_batch_size=2")
    runs = find_runs(["sweep"])
    assert ended.code == 1
    assert [run.status for run in runs] == [*["failed"] * 4, "finished"]
    for run, reason in zip(runs, ["gave up", "SystemExit", "died", "nope"], strict=False):
        assert reason in run.error
        assert run.error in ended.out
    assert "1 of 5 jobs finished" in ended.out


@pytest.mark.parametrize(
    "launcher",
    [
        "joblib",
        pytest.param("submitit_local", marks=requires("submitit")),
        pytest.param("ray", marks=requires("ray")),
    ],
)
def test_a_job_gives_the_same_files_under_a_launcher_as_alone(
    premia, plugin, project, contents, launcher
):
    prefix = ()
    if launcher == "ray":
        prefix = LOOPBACK_ONLY
        if not shutil.which(prefix[0]) or subprocess.run([*prefix, "true"]).returncode:
            pytest.skip("needs a network namespace")
    common = ("strategy=confident_hl", "cache.enabled=false")
    sweep = ("-m", "model=lasso,mine", f"hydra/launcher={launcher}", "hydra.sweep.dir='é (1)'")
    ended = premia(*common, *sweep, prefix=prefix, env={"OMP_NUM_THREADS": "2"})
    assert ended.code == 0, ended.err
    for job, model in enumerate(["lasso", "mine"]):
        premia(*common, f"model={model}", "hydra.run.dir=alone")
        assert contents(project / f"é (1)/{job}") == contents(project / "alone")


def test_threads_are_pinned_for_loaded_libraries_and_for_later_ones():
    with threads.pinned(3):
        assert {library["num_threads"] for library in threadpool_info()} == {3}
        assert subprocess.getoutput("echo $OMP_NUM_THREADS") == "3"


@requires("optuna")
def test_optuna_minimises_the_validation_loss_past_a_failure(premia, plugin, project):
    search = ["hydra/sweeper=optuna", "hydra/sweeper/sampler=grid", "hydra.sweep.dir=sweep"]
    assert premia("-m", *QUICK, *search, "model.slope=0.5,0.001", "seed=0,-1").code == 1
    runs = [run for run in find_runs(["sweep"]) if run.status == "finished"]
    best = yaml.safe_load((project / "sweep/optimization_results.yaml").read_text())
    assert best["best_params"] == {"model.slope": 0.001, "seed": 0}
    assert best["best_value"] == min(run.metrics()["validation_loss"] for run in runs)
    assert len(runs) == 2


def test_a_users_experiment_is_a_sweep_and_cannot_be_swept(premia, plugin, project):
    (project / "conf/experiment").mkdir(parents=True)
    (project / "conf/experiment/seeds.yaml").write_text(
        "# @package _global_\nhydra: {mode: MULTIRUN, sweeper: {params: {seed: '4,5'}}}"
    )
    common = (*QUICK, "--config-dir=conf", "hydra.sweep.dir=sweep")
    refused = premia(*common, "-m", "experiment=seeds,seeds")
    assert refused.code == 1
    assert "itself a sweep" in refused.err
    assert premia(*common, "experiment=seeds").code == 0
    assert [run.info.seed for run in find_runs(["sweep"])] == [4, 5]


def test_a_swept_groups_own_keys_can_be_set(premia):
    premia("-m", "model=nn1,nn2", "model.ensemble=0", "hydra.sweep.dir=sweep")
    assert [run.info.config["model"]["ensemble"] for run in find_runs(["sweep"])] == [0, 0]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model=lasso,ols", "model.l1=0.1"], "no setting model.l1"),
        (["seed=range(1000000000)"], "at most 10,000 jobs"),
        (["model.l1=interval(0,1)"], "needs hydra/sweeper=optuna"),
        (["experiment=allena", "model=nn3"], "+experiment/allena_model=lewellen,lasso,nn3"),
    ],
)
def test_a_sweep_that_cannot_work_stops_before_it_starts(premia, project, overrides, message):
    assert message in premia("-m", *overrides, base=()).err
    assert not list(project.iterdir())


def test_a_different_sweep_into_a_folder_replaces_no_finished_run(premia, plugin):
    def slopes():
        return {run.path.name: run.info.config["model"]["slope"] for run in find_runs(["sweep"])}

    for values in ("1,2", "1,3", "1,3"):
        assert premia("-m", *QUICK, f"model.slope={values}", "hydra.sweep.dir=sweep").code == 0
    assert slopes() == {"0": 1, "1": 2, "1_2": 3}
    earlier, latest = (file.read_text() for file in sorted(Path("sweep").glob("*multirun.yaml")))
    assert "model.slope=1,2" in earlier
    assert "model.slope=1,3" in latest


def test_a_job_that_fails_over_its_finished_run_is_listed_as_failed(premia, plugin, project):
    sweep = ("-m", *QUICK, "cache.enabled=false", "hydra.sweep.dir=sweep")
    premia(*sweep)
    (project / "kill").touch()
    ended = premia(*sweep)
    assert (ended.code, find_runs(["sweep"])[0].status) == (1, "finished")
    assert "0 of 1 jobs finished" in ended.out


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_schedulers_signal_ends_the_jobs_process_and_no_other_job(premia, plugin):
    """submitit's handler raises in the process that launched the job."""

    def time_is_up(*_):
        raise RuntimeError("timed out")

    stall = (
        "        if self.fault == 'stall':\n            Path('pid').write_text(str(os.getpid()))\n"
    )
    stall += "            os.kill(os.getppid(), signal.SIGUSR2)\n            time.sleep(600)\n"
    source = plugin.read_text().replace("        return Line(", f"{stall}        return Line(")
    plugin.write_text(f"import signal, time{source}")
    before = signal.signal(signal.SIGUSR2, time_is_up)
    try:
        premia("-m", *QUICK, "model.fault=stall,none", "workers=1", "hydra.sweep.dir=sweep")
    finally:
        signal.signal(signal.SIGUSR2, before)
    stalled, other = find_runs(["sweep"])
    assert (stalled.error, other.status) == ("RuntimeError: timed out", "finished")
    assert not psutil.pid_exists(int(Path("pid").read_text()))


def test_a_launchers_worker_does_not_import_the_library():
    code = "import sys, premia.app.worker; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_sweep_ends_without_a_traceback(premia):
    ended = premia("-m", "model=ols", "seed=1,2", prefix=())
    assert ended.code == 0
    assert "Traceback" not in ended.err
