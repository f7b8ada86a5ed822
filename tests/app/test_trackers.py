import getpass
import json
import socket
import struct
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from premia.app import dashboard
from premia.app.run_folder import find_runs, open_run
from premia.app.trackers import WeightsAndBiases, stop_error_reports
from premia.core.tracker import Job

STORED = Path(__file__).with_name("format_1")
BLOCK, HEADER = 32768, struct.Struct("<IHB")


class Offline:
    """An offline run read back: after a 7-byte header, blocks of chunks of protobuf records."""

    def __init__(self, workspace):
        stop_error_reports()
        from wandb.proto.wandb_internal_pb2 import Record

        (path,) = workspace.rglob("*.wandb")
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
        self.run, self.exit = self.of("run")[0], self.of("exit")[0].exit_code
        self.config = values(self.run.config.update)
        self.history = [values(row.item) for row in self.of("history")]
        self.summary = {k: v for row in self.of("summary") for k, v in values(row.update).items()}
        self.files = path.parent / "files"
        sent = [
            file for file in workspace.rglob("*") if file.is_file() and "logs" not in file.parts
        ]
        self.sent = b"".join(file.read_bytes() for file in sent)

    def of(self, kind):
        return [getattr(record, kind) for record in self.records if record.HasField(kind)]


def values(items):
    return {item.key or item.nested_key[0]: json.loads(item.value_json) for item in items}


def test_wandb_mirrors_a_run_but_not_its_stocks_or_its_host(premia, project):
    assert premia("tracker=wandb", "hydra.run.dir=run").code == 0
    run, logged = open_run("run"), Offline(project / "run/tracker")
    record = run.record()
    assert logged.exit == 0
    assert {key: logged.config[key] for key in run.info.config} == run.info.config
    assert {key: logged.summary[key] for key in run.metrics()} == run.metrics()
    monthly = pd.DataFrame(logged.history)["monthly/hl_ew/ret"].dropna()
    assert monthly.tolist() == record.returns.query("portfolio == 'hl_ew'")["ret"].tolist()
    media = set(logged.history[-1])
    assert {"report", "figures/cumulative_returns", "tables/performance"} <= media

    charts = [chart for charts in dashboard.layout().values() for chart in charts]
    known = {key for row in [*logged.history, logged.summary] for key in row}
    assert {k for chart in charts for k in chart.keys if "training/" not in k} <= known

    asset = pd.read_csv(project / "run/tables/latest_forecasts.csv", dtype=str)["Asset"][0]
    assert f">{asset}<" in (project / "run/report.html").read_text()
    assert f">{asset}<".encode() not in logged.sent
    assert not [key for key in media if "latest_forecasts" in key or "latest_positions" in key]
    assert b"PAR1" not in logged.sent
    assert logged.run.host != socket.gethostname()
    assert f'"{getpass.getuser()}"'.encode() not in logged.sent
    assert sys.executable.encode() not in logged.sent
    assert not logged.run.git.commit
    assert not logged.of("environment") + logged.of("stats") + logged.of("output_raw")


def test_a_sweep_is_one_group_and_a_failed_job_ends_as_failed(premia, plugin):
    quick = ("model=mine", "uncertainty=none", "strategy=hl", "tracker=wandb")
    premia("-m", *quick, "model.fault=raise,none", "hydra.sweep.dir=sweep")
    failed, finished = (Offline(run.path / "tracker") for run in find_runs(["sweep"]))
    assert (failed.exit, finished.exit) == (1, 0)
    assert failed.run.run_id != finished.run.run_id
    assert failed.run.run_group == finished.run.run_group != ""


def test_stocks_go_on_request_with_curves_and_uncut_tables(tmp_path):
    record = open_run(STORED).record()
    curves = pd.DataFrame({"curve": dashboard.CURVES, "value": [2.0, 3.0]})
    diagnostics = {"curves": curves.assign(fit_date=pd.Timestamp("2000-01-31"), epoch=1)}
    long = pd.DataFrame({"x": range(10_001)})
    job = Job("job", None, {}, STORED, record=replace(record, diagnostics=diagnostics))
    WeightsAndBiases(stock_level=True).log(replace(job, tables={"long": long}), tmp_path / "w")
    logged = Offline(tmp_path / "w")
    assert (STORED / "forecasts.parquet").read_bytes() in logged.sent
    (table,) = logged.files.rglob("long*.json")
    assert len(json.loads(table.read_text())["data"]) == len(long)
    (chart,) = dashboard.layout()["Training"]
    assert [logged.history[-2][key] for key in chart.keys] == [0, 2.0, 3.0]


def test_local_results_stand_if_wandb_fails(premia, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "wandb", None)
    assert premia("tracker=wandb", "strategy=hl", "hydra.run.dir=run").code == 0
    assert len(open_run("run").record().forecasts)
    assert "tracker=wandb failed" in caplog.text


def test_the_workspace_holds_every_chart_of_the_layout():
    spec = dashboard.workspace("team", "premia")._to_model().model_dump_json()
    for charts in dashboard.layout().values():
        assert all(key in spec for chart in charts for key in chart.keys)


def test_the_dashboard_sends_nothing_without_an_entity(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["premia-dashboard", "--portfolios", "cmve"])
    monkeypatch.setattr(dashboard, "workspace", pytest.fail)
    dashboard.main()
    assert "cmve/sharpe" in capsys.readouterr().out
