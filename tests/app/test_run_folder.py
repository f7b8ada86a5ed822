import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from premia.app.run_folder import find_runs, open_run
from premia.core.errors import ConfigError, DataError
from premia.evaluation.metrics import metrics
from premia.report.run import write_report
from premia.store import locks, replacement, replacing, save
from premia.store.run_files import RunInfo
from premia.store.writer import claim

# Written by the first release. Never regenerate it: add a folder for each new format.
STORED = Path(__file__).with_name("format_1")
QUICK = ("model=mine", "uncertainty=none", "strategy=hl")


def finish(path, **files):
    with claim(path, RunInfo()) as writer:
        for name, text in files.items():
            (writer.stage / "tables").mkdir(exist_ok=True)
            (writer.stage / "tables" / name).write_text(text)
        writer.finish()


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if ".premia" not in str(path)}


def test_a_folder_of_the_first_format_opens_whole(tmp_path):
    run = open_run(STORED)
    record = run.record()
    assert (run.info.format, run.status, record.choices["model"]) == (1, "finished", "ols")
    stored = run.metrics()
    assert {key: metrics(record)[key] for key in stored} == pytest.approx(stored)
    assert write_report(record, tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(DataError, match="newer premia"):
        open_run(tmp_path)


def test_text_stays_text_in_the_csv_and_comes_back(tmp_path):
    record = open_run(STORED).record()
    names = dict(zip(record.returns["portfolio"].unique(), ["=1+1", "NA"], strict=True))
    record = replace(record, returns=record.returns.replace({"portfolio": names}))
    record.diagnostics["refits"]["mixed"] = pd.Series([0.5, "none"], dtype=object)
    save(record, tmp_path, report=False)
    assert ",'=1+1," in (tmp_path / "returns.csv").read_text()
    pd.testing.assert_frame_equal(open_run(tmp_path).record().returns, record.returns)


def test_a_reused_folder_loses_the_last_runs_files_and_no_others(tmp_path):
    finish(tmp_path, old="1", both="1")
    (tmp_path / "tables/mine").write_text("keep")
    finish(tmp_path, both="2")
    left = {path.name: path.read_text() for path in (tmp_path / "tables").iterdir()}
    assert left == {"mine": "keep", "both": "2"}
    with pytest.raises(ConfigError, match="tables/mine"):
        finish(tmp_path, mine="3")
    assert (tmp_path / "tables/mine").read_text() == "keep"
    assert (open_run(tmp_path).status, (tmp_path / "tables/both").read_text()) == ("finished", "2")


@pytest.mark.parametrize("name", ["returns.csv", "run.json"])
def test_a_users_file_of_the_same_name_stops_the_run(premia, project, name):
    (project / name).write_text("{}")
    ended = premia("hydra.run.dir=.")
    assert (ended.code, (project / name).read_text()) == (1, "{}")
    assert name in ended.err


def test_a_rerun_that_fails_or_is_killed_leaves_the_finished_run(premia, plugin, project):
    premia(*QUICK, "hydra.run.dir=run")
    before = snapshot(project / "run")
    for fault in ("model.slope=x", "split.train=500"):
        assert premia(*QUICK, fault, "hydra.run.dir=run").code == 1
    assert premia(*QUICK, "model.fault=kill", "hydra.run.dir=run", prefix=()).code != 0
    assert (open_run("run").status, snapshot(project / "run")) == ("finished", before)
    assert premia(*QUICK, "model.slope=2", "hydra.run.dir=run").code == 0
    assert open_run("run").info.config["model"]["slope"] == 2
    assert not list((project / "run").glob(".premia*"))


def test_an_input_or_an_edited_file_is_never_replaced(premia, plugin, project):
    premia(*QUICK, "hydra.run.dir=run")
    before = snapshot(project / "run")
    own = ("model=external", "model.path=run/forecasts.parquet", "strategy=hl", "uncertainty=none")
    assert "reads" in premia(*own, "hydra.run.dir=run").err
    assert snapshot(project / "run") == before
    (project / "run/report.html").write_text("my notes")
    assert "report.html changed" in premia(*QUICK, "hydra.run.dir=run").err
    assert (project / "run/report.html").read_text() == "my notes"
    (project / "run/report.html").unlink()
    assert premia(*QUICK, "hydra.run.dir=run").code == 0


def test_files_without_checksums_are_set_aside_not_deleted(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "returns.csv").write_text("edited")
    finish(tmp_path, new="1")
    assert [path.read_text() for path in tmp_path.rglob("returns.csv")] == ["edited"]
    assert open_run(tmp_path).info.files == ["tables/new"]


@pytest.mark.parametrize("moves", range(3))
def test_a_replacement_cut_short_is_completed_by_the_next_reader(tmp_path, monkeypatch, moves):
    finish(tmp_path, a="old", gone="old")
    move, allowed = replacement._move, iter(range(moves))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(replacement, "_move", lambda *paths: (next(allowed), move(*paths)))
        finish(tmp_path, a="new", b="new")
    (run,) = find_runs([tmp_path])
    tables = {path.name: path.read_text() for path in (tmp_path / "tables").iterdir()}
    assert (run.status, tables) == ("finished", {"a": "new", "b": "new"})


def test_any_folder_can_have_its_own_files_replaced(tmp_path):
    def write(*names):
        with replacing(tmp_path) as stage:
            for name in names:
                (stage / name).write_text("ours")

    (tmp_path / "mine").write_text("keep")
    write("stale", "page")
    write("page")
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"mine", "page"}
    with pytest.raises(ConfigError, match="mine"):
        write("mine")
    (tmp_path / "page").write_text("edited")
    with pytest.raises(ConfigError, match="page changed"):
        write("other")


def test_the_lock_of_a_dead_job_on_another_machine_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.6)
    with locks.lock(tmp_path):
        held = (tmp_path / locks.LOCK).read_text()
    (tmp_path / locks.LOCK).write_text(held.replace(socket.gethostname(), "another-node"))
    assert locks.is_locked(tmp_path)
    with locks.lock(tmp_path).acquire(timeout=10):
        assert "another-node" not in (tmp_path / locks.LOCK).read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="needs waitid")
def test_a_dead_process_holds_no_lock_even_before_it_is_reaped(tmp_path):
    code = (
        f"import filelock, os; lease = filelock.SoftFileLease({locks.LOCK!r}, "
        f"lease_duration={locks.LEASE_SECONDS}); lease.acquire(); os._exit(0)"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as holder:
        os.waitid(os.P_PID, holder.pid, os.WEXITED | os.WNOWAIT)
        assert (tmp_path / locks.LOCK).exists()
        assert not locks.is_locked(tmp_path)


def test_runs_are_found_in_order_whatever_their_state(tmp_path):
    finish(tmp_path / "2")
    with pytest.raises(ZeroDivisionError), claim(tmp_path / "10", RunInfo()):
        _ = 1 / 0
    finish(tmp_path / "11")
    (tmp_path / "11/run.json").write_text("{")
    with claim(tmp_path / "1", RunInfo()):
        runs = find_runs([tmp_path, tmp_path / "2"])
    assert [run.status for run in runs] == ["running", "finished", "failed", "failed"]
    assert "ZeroDivisionError" in runs[2].error
    with pytest.raises(DataError, match="failed"):
        runs[2].record()


def test_a_killed_run_reads_as_crashed_and_resumes(premia, plugin, project, contents):
    (project / "kill").touch()  # the last refit kills its process
    assert premia(*QUICK, "hydra.run.dir=run", prefix=()).code == -9
    assert open_run("run").status == "crashed"
    (project / "kill").unlink()
    premia(*QUICK, "hydra.run.dir=run")
    premia(*QUICK, "hydra.run.dir=whole", "cache.enabled=false")
    assert open_run("run").info.cache["hits"] >= 3  # the refits before the last
    assert contents(project / "run") == contents(project / "whole")


def test_two_runs_at_once_in_one_folder_take_turns(premia, plugin, project, contents):
    def start(_):
        return premia(*QUICK, "hydra.run.dir=run", prefix=()).code

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(start, range(2))) == [0, 0]
    premia(*QUICK, "hydra.run.dir=alone", "cache.enabled=false")
    assert open_run("run").info.cache["misses"] == 0
    assert contents(project / "run") == contents(project / "alone")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_file_that_cannot_be_written_fails_the_run_whole(premia, plugin, project):
    ended = premia(*QUICK, "hydra.run.dir=run", prefix=("prlimit", "--fsize=8000"))
    assert (ended.code, open_run("run").status) == (1, "failed")
    assert "Not everything is cached" in ended.err
    assert "Traceback" not in ended.err
    assert [path.name for path in (project / "run").glob("[!.]*")] == ["run.json"]
