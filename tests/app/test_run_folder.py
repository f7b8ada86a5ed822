import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from premia.app.run_files import RunInfo, described, write_record
from premia.app.run_folder import claim, find_runs, open_run
from premia.core.errors import ConfigError, DataError
from premia.evaluation.metrics import metrics
from premia.report.run import write_report

# Written by the first release. Never regenerate it: add a folder for each new format.
STORED = Path(__file__).with_name("format_1")
QUICK = ("model=mine", "uncertainty=none", "strategy=hl")


def finish(path, **files):
    with claim(path, RunInfo()) as writer:
        with writer.adding() as stage:
            for name, text in files.items():
                (stage / "tables").mkdir(exist_ok=True)
                (stage / "tables" / name).write_text(text)
        writer.update(status="finished")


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
    with claim(tmp_path, RunInfo(**described(record))) as writer:
        with writer.adding() as stage:
            write_record(stage, record, {})
        writer.update(status="finished")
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
    assert open_run(tmp_path).status == "failed"


@pytest.mark.parametrize("name", ["returns.csv", "run.json"])
def test_a_users_file_of_the_same_name_stops_the_run(premia, project, name):
    (project / name).write_text("{}")
    ended = premia("hydra.run.dir=.")
    assert (ended.code, (project / name).read_text()) == (1, "{}")
    assert name in ended.err


def test_a_typo_keeps_the_last_run_and_a_failure_clears_it(premia, project):
    shutil.copytree(STORED, project / "run")
    assert premia("model.l1=-1", "hydra.run.dir=run").code == 1
    assert open_run("run").status == "finished"
    assert premia("split.train=500", "hydra.run.dir=run").code == 1
    assert open_run("run").status == "failed"
    assert [path.name for path in (project / "run").glob("[!.]*")] == ["run.json"]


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
    assert open_run("run").info.cache == {"hits": 3, "misses": 1}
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
