import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from premia.app import dashboard
from premia.app.config import compose
from premia.app.mirror.watcher import run_name
from premia.app.trackers import WeightsAndBiases
from premia.core.tracker import Job
from premia.store import find_runs, open_run
from tests.app.conftest import SMALL
from tests.wandb_server import Server

STORED = Path(__file__).with_name("format_1")
SWEEP_FILE = Path(__file__).parents[2] / "examples" / "wandb_sweep.yaml"
BLOCK, HEADER = 32768, struct.Struct("<IHB")
QUICK = ("model=mine", "uncertainty=none", "strategy=hl", "workers=1")
# Its fits cannot end until the test has seen their first epoch on the server.
PATIENT = """
import time
from pathlib import Path

from premia.api import register
from premia.core.events import emit
from premia.models.linear import OLS


@register("patient")
class Patient(OLS):
    def fit(self, window):
        emit("epoch", candidate=0, member=0, epoch=1, metrics={"train_loss": 2.0, "hit_rate": 0.5})
        deadline = time.monotonic() + 120
        while not Path("seen").exists():
            assert time.monotonic() < deadline, "the epoch never arrived"
            time.sleep(0.02)
        return super().fit(window)
"""
RELEASED_TRACKER = """
from premia.api import Tracker, register


@register("notes")
class Notes(Tracker):
    def log(self, job, workspace):
        workspace.mkdir()
        (workspace / "note").write_text(f"{job.failed} {job.metrics.get('oos_r2')}")
"""


@pytest.fixture(autouse=True)
def own_wandb(monkeypatch, tmp_path):
    """None of the developer's W&B settings, and no server but on loopback."""
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("WANDB_CONFIG_DIR", str(tmp_path / "wandb_config"))
    monkeypatch.setenv("WANDB_CACHE_DIR", str(tmp_path / "wandb_cache"))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")


@pytest.fixture
def server(monkeypatch):
    with Server() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Offline:
    """An offline run read back: after a 7-byte header, blocks of chunks of protobuf records."""

    def __init__(self, workspace):
        from wandb.proto.wandb_internal_pb2 import Record

        (path,) = Path(workspace).glob("wandb/offline-run-*/*.wandb")
        data, position, pending, self.records = path.read_bytes(), 7, b"", []
        while position + HEADER.size <= len(data):
            if (left := -position % BLOCK) and left < HEADER.size:
                position += left
                continue
            _, size, kind = HEADER.unpack_from(data, position)
            pending += data[position + HEADER.size : position + HEADER.size + size]
            position += HEADER.size + size
            if kind in (1, 4):  # whole, or the last part
                self.records.append(Record.FromString(pending))
                pending = b""
        self.run, self.exits = self.of("run")[0], [end.exit_code for end in self.of("exit")]
        self.files = path.parent / "files"

    def of(self, kind):
        return [getattr(record, kind) for record in self.records if record.HasField(kind)]


def ended(folder, **changes):
    return Job("job", None, {}, folder, **{"metrics": {"oos_r2": 0.5}, **changes})


def test_a_run_arrives_as_it_happens_without_stocks_paths_or_names(
    premia, plugin, project, server, monkeypatch
):
    plugin.write_text(PATIENT)
    monkeypatch.setenv("LOGNAME", "lovelace")
    generator, home = np.random.default_rng(0), project / "lovelace & co"
    keys = [pd.date_range("2000-01", periods=70, freq="ME"), [f"SECRET{n}" for n in range(40)]]
    panel = pd.MultiIndex.from_product(keys, names=["date", "asset"]).to_frame(index=False)
    home.mkdir()
    panel[["ret", "value"]] = generator.normal(0, 0.1, (len(panel), 2))
    panel.loc[500, "ret"] = 50.0  # a note will name its asset
    panel.to_parquet(home / "lovelace_panel.parquet")

    def watch():
        until(lambda: any("hit_rate" in str(run.history) for run in list(server.runs.values())))
        (project / "seen").touch()

    threading.Thread(target=watch, daemon=True).start()
    data = ("data=file", f"data.path='{home}/lovelace_panel.parquet'", "data.returns=excess")
    settings = ("split.train=24", "split.validation=6", "split.refit_every=24", "model=patient")
    online = ("tracker.mode=online", "tracker.wait=120", "workers=2", "hydra.run.dir=run")
    done = premia(*data, *settings, "strategy=[hl,cmve]", *online, base=())
    assert done.code == 0, done.err

    run, (logged,) = open_run("run"), server.runs.values()
    record = run.record()
    assert logged.exit_code == 0
    assert logged.config["model"] == run.info.config["model"]
    assert {key: logged.summary[key] for key in run.metrics()} == run.metrics()
    net = record.returns.query("portfolio == 'cmve'")["net"]
    assert logged.series("monthly/cmve/cumulative_net") == pytest.approx(net.cumsum().tolist())
    for refit in record.diagnostics["refits"]["fit_date"]:
        assert 0.5 in logged.series(f"training/{refit:%Y-%m}/own/hit_rate")
    assert logged.series("progress/months")[-1] == 1
    assert {"report", "figures/cumulative_returns", "tables/performance"} <= logged.summary.keys()

    known = {key for row in [*logged.history, logged.summary] for key in row}
    charts = [chart for own in dashboard.layout_for([run]).values() for chart in own]
    wanted = {key for chart in charts for key in chart.keys}
    assert "cmve/net_sharpe" in wanted
    assert wanted - known == {"coverage", "training/train_loss", "training/validation_loss"}
    unmatched = [
        c.title for c in charts if c.pattern and not any(re.match(c.pattern, k) for k in known)
    ]
    assert unmatched == ["Each refit's validation_loss"]

    sent = b"\n".join(server.requests).decode(errors="replace")
    assert "SECRET" in " ".join(record.data.notes)
    assert "x_panel.parquet" in sent
    for private in ("SECRET", "PAR1", "lovelace", project.name, sys.prefix, str(Path.home()) + "/"):
        assert private not in sent
    assert f'"{socket.gethostname()}"' not in sent


def test_a_killed_job_falls_silent_with_what_it_had_logged(premia, plugin, project, server):
    (project / "kill").touch()
    assert premia(*QUICK, "tracker=wandb", "tracker.mode=online", prefix=()).code == -9
    until(lambda: any(run.series("refits/year") for run in list(server.runs.values())))
    (logged,) = server.runs.values()
    time.sleep(6)  # until its relay has gone
    assert logged.exit_code is None


def test_a_sweep_is_a_group_of_runs_named_by_what_varies(premia, plugin, monkeypatch):
    variables = {"RUN_ID": "shared", "PROJECT": "thesis", "TAGS": "a,b"}
    for name, value in variables.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    premia("-m", *QUICK, "tracker=wandb", "model.fault=raise,none", "hydra.sweep.dir=sweep")
    failed, finished = (Offline(run.path / "tracker") for run in find_runs(["sweep"]))
    assert (failed.exits, finished.exits) == ([1], [0])
    assert failed.run.run_id != finished.run.run_id
    assert failed.run.run_group == finished.run.run_group != ""
    assert finished.run.display_name == "model.fault=none"
    assert (finished.run.project, finished.run.tags) == ("thesis", ["a", "b"])
    assert not finished.of("environment") + finished.of("stats") + finished.of("output_raw")


def test_an_agent_drives_premia_on_its_validation_loss(plugin, project, server):
    shipped = yaml.safe_load(SWEEP_FILE.read_bytes())
    fixed = [word for word in shipped["command"] if not word.startswith("$")]
    compose([*fixed, *(f"{key}={span['max']}" for key, span in shipped["parameters"].items())])

    quick = [*SMALL, "model=ridge", "uncertainty=none", "strategy=hl"]
    command = [shipped["command"][0], *quick, "tracker.wait=120", shipped["command"][-1]]
    server.sweep, server.trials = json.dumps(shipped | {"command": command}), [{"model.l2": 0.5}]
    scripts = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    agent = [sys.executable, "-m", "wandb", "agent", "--count", "1", "team/premia/search"]
    subprocess.run(agent, env=os.environ | scripts, check=True, capture_output=True, timeout=300)
    (run,), logged = find_runs(["outputs"]), server.runs["trial0"]
    assert (logged.fields["sweep"], logged.fields["displayName"]) == ("search", "model.l2=0.5")
    assert logged.series(shipped["metric"]["name"]) == [run.info.validation_loss]
    assert logged.exit_code == 0


def test_a_server_that_hangs_leaves_an_offline_run(tmp_path, monkeypatch, caplog, server):
    server.hangs = "."
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "1")
    WeightsAndBiases(mode="online", wait=0).log(
        ended(tmp_path, tables={"one": pd.DataFrame({"x": [1]})}), tmp_path
    )
    assert "goes on in the background" in caplog.text
    until(lambda: "wandb sync" in caplog.text)
    until(lambda: list(tmp_path.glob("wandb/offline-run-*/files/**/one*.table.json")))


@pytest.mark.parametrize("mode", ["offline", "disabled"])
def test_wandbs_own_mode_forbids_an_upload(mode, tmp_path, monkeypatch, server):
    monkeypatch.setenv("WANDB_MODE", mode)
    WeightsAndBiases(mode="online", wait=120).log(ended(tmp_path), tmp_path)
    assert not server.requests
    assert len(list(tmp_path.glob("wandb/offline-run-*"))) == (mode == "offline")


def test_stocks_go_on_request_and_tables_are_not_cut(tmp_path):
    long = pd.DataFrame({"x": range(10_001)})
    job = ended(STORED, record=open_run(STORED).record(), tables={"long": long})
    WeightsAndBiases(stock_level=True).log(job, tmp_path)
    files = Offline(tmp_path).files
    assert (files / "forecasts.parquet").read_bytes() == (STORED / "forecasts.parquet").read_bytes()
    (table,) = files.rglob("long*.json")
    assert len(json.loads(table.read_text())["data"]) == len(long)


def test_a_name_is_given_or_short(monkeypatch):
    overrides = ["data.path=/home/ada/us.csv", "model=nn3", "tracker.mode=online"]
    assert run_name(ended(None, overrides=overrides)) == "data.path=us.csv model=nn3"
    assert len(run_name(ended(None, overrides=[f"key{n}=1" for n in range(50)]))) == 60
    monkeypatch.setenv("WANDB_NAME", "Tuesday")
    assert run_name(ended(None, overrides=overrides)) == "Tuesday"
    assert run_name(Job("", None, {"name": "NN-3"}, None)) == "NN-3"


def test_local_results_stand_if_wandb_fails(premia, plugin, monkeypatch):
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "soon")
    done = premia(*QUICK, "tracker=wandb", "hydra.run.dir=run")
    assert done.code == 0
    assert len(open_run("run").record().forecasts)
    assert "the run folder stands" in done.err


def test_a_tracker_written_for_the_first_release_gets_each_ended_job(premia, plugin, project):
    (project / "plugins/notes.py").write_text(RELEASED_TRACKER)
    note = project / "run/tracker/note"
    with pytest.raises(RuntimeError):
        premia(*QUICK, "tracker=notes", "model.fault=raise", "hydra.run.dir=run")
    assert note.read_text() == "True None"
    premia(*QUICK, "tracker=notes", "hydra.run.dir=run")
    assert note.read_text() == f"False {open_run('run').metrics()['oos_r2']}"


def test_the_workspace_holds_every_chart_of_the_layout():
    pytest.importorskip("wandb_workspaces")
    layout = dashboard.layout()
    spec = dashboard.workspace("team", "premia", layout)._to_model().model_dump_json()
    assert all(key in spec for own in layout.values() for chart in own for key in chart.keys)
    assert "config:model.value.name" in spec


def test_the_dashboard_charts_the_runs_at_hand_and_sends_nothing(project, monkeypatch, capsys):
    shutil.copytree(STORED, project / "outputs/run")
    monkeypatch.setitem(sys.modules, "wandb_workspaces", None)
    monkeypatch.setattr(sys, "argv", ["premia-dashboard"])
    dashboard.main()
    assert ": confident_hl_ew/net_sharpe, confident_hl_vw/net_sharpe\n" in capsys.readouterr().out
    monkeypatch.setattr(sys, "argv", ["premia-dashboard", "--entity", "team"])
    with pytest.raises(SystemExit):
        dashboard.main()
    assert "pip install wandb-workspaces" in capsys.readouterr().err
