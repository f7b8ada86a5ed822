"""Refits on other processes: the same bytes, and nothing left behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from premia.api import Experiment, FitError, run
from premia.backtest import processes
from premia.core.events import listening
from tests.backtest.slow import Warm, Witnessed
from tests.panels import SHORT, SMALL

KEYS = {"split": SHORT | {"refit_every": 4}, "uncertainty": "clustered", "strategy": ["hl", "cmve"]}


def assert_same(ours, theirs):
    for name in ("forecasts", "weights", "returns", "coefficients"):
        pd.testing.assert_frame_equal(getattr(ours, name), getattr(theirs, name), check_exact=True)


def witnesses(folder):
    return {int(file.name) for file in folder.iterdir()}


@pytest.fixture(scope="module")
def alone():
    return run(SMALL, model="ols", workers=1, **KEYS)


def test_two_workers_give_the_bytes_of_one_and_pass_their_events_on(tmp_path, alone):
    heard = []
    with listening(heard.append):
        shared = run(SMALL, model=Witnessed(folder=str(tmp_path).encode()), workers=2, **KEYS)
    assert_same(shared, alone)
    (worker,) = witnesses(tmp_path) - {os.getpid()}
    assert not psutil.pid_exists(worker)
    epochs = [event.values for event in heard if event.kind == "epoch"]
    assert {values["process"] for values in epochs} == {worker, os.getpid()}
    assert {pd.Timestamp(values["fit_date"]) for values in epochs} == set(shared.fits)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems copy the matrix")
def test_workers_map_the_very_matrix_that_the_run_holds(tmp_path, alone, monkeypatch):
    monkeypatch.setattr(processes, "_LARGE_MATRIX", 0)
    saved, save = [], np.save
    monkeypatch.setattr(np, "save", lambda file, array: (saved.append(array), save(file, array)))
    config = {"data": SMALL, "model": Witnessed(folder=str(tmp_path).encode()), "workers": 2}
    experiment = Experiment.from_config(config | KEYS)
    panel = experiment.executor.placed(experiment.panel())
    assert_same(experiment.backtest(panel), alone)
    assert len(witnesses(tmp_path)) == 2
    assert sum(array.shape == panel.x.shape for array in saved) == 1


def test_a_run_outlives_a_worker_that_is_killed(tmp_path, alone, caplog):
    model = Witnessed(folder=str(tmp_path).encode(), survivor=os.getpid())
    assert_same(run(SMALL, model=model, workers=2, **KEYS), alone)
    assert "its process died" in caplog.text


def test_a_warm_start_runs_in_order_whatever_the_workers():
    results = run(SMALL, model=Warm(), workers=2, **KEYS | {"uncertainty": "none"})
    assert results.diagnostics["refits"]["earlier"].tolist() == list(range(6))


def test_the_first_error_in_time_is_the_one_raised(tmp_path):
    model = Witnessed(folder=str(tmp_path).encode(), fails_from=40)
    with pytest.raises(FitError, match="no fit on 40 months"):
        run(SMALL, model=model, workers=2, **KEYS)


SCRIPT = f"""
import sys, time
from premia.api import run
from tests.backtest.slow import Witnessed

class Mine(Witnessed):  # a script's own class, and no `if __name__ == "__main__"`
    def fit(self, window):
        fit = super().fit(window)
        time.sleep(60 * (window.train.n_months > 44))
        return fit

run({SMALL}, model=Mine(folder=sys.argv[1].encode()), workers=2, cache=sys.argv[2], **{KEYS})
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_keeps_its_finished_refits(tmp_path, stop):
    folder, cache, scratch = (tmp_path / name for name in ("seen", "cache", "scratch"))
    folder.mkdir(), scratch.mkdir()
    line = [sys.executable, "-c", SCRIPT, folder, cache]
    options = {"cwd": Path(__file__).parents[2], "env": os.environ | {"TMPDIR": str(scratch)}}
    process = psutil.Popen(line, stderr=subprocess.DEVNULL, **options)
    deadline = time.time() + 120
    while len(witnesses(folder)) < 2 or len(list(cache.glob("[!p]*"))) < 8:
        assert process.poll() is None and time.time() < deadline
        time.sleep(0.1)
    children, finished = process.children(recursive=True), set(cache.glob("[!p]*"))
    process.send_signal(stop)
    _, alive = psutil.wait_procs([process, *children], timeout=20)
    assert children and not [p for p in alive if p.status() != psutil.STATUS_ZOMBIE]
    assert finished <= set(cache.iterdir()) and not list(scratch.iterdir())
