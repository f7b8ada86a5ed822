import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

from premia.api.discovery import load_plugins
from premia.app import command
from premia.app.run_folder import open_run

SMALL = [
    *("data.assets=40", "data.months=48", "data.characteristics=5"),
    *("split.train=24", "split.validation=6", "split.refit_every=6"),
]
# A model that is quick, and that fails in the way its `fault` says.
PLUGIN = """
import os
from pathlib import Path

from premia.api import Fit, Model, register


class Line(Fit):
    def __init__(self, slope):
        self.slope = slope

    def predict(self, month):
        return self.slope * month.x[:, 1].astype(float)


@register("mine")
class Mine(Model):
    slope: float = 0.01
    fault: str = "none"

    def fit(self, window):
        if self.fault == "raise":
            raise RuntimeError("the plugin gave up")
        if self.fault == "exit":
            raise SystemExit(0)
        if self.fault == "kill" or (Path("kill").exists() and window.train.n_months > 40):
            os.kill(os.getpid(), 9)
        return Line(1 * self.slope)
"""


@dataclass
class Ended:
    code: int
    out: str
    err: str


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder. Afterwards, its plugins are forgotten."""
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        yield tmp_path
    load_plugins(warn=False)


@pytest.fixture
def plugin(project):
    path = project / "plugins" / "mine.py"
    path.parent.mkdir()
    path.write_text(PLUGIN)
    return path


@pytest.fixture
def premia(project, monkeypatch, capfd):
    """Runs the command on a small panel: in this process, or in its own after `prefix`."""

    def run(*arguments, base=(*SMALL, "tracker=none"), prefix=None, env=None):
        arguments = [*base, *map(str, arguments)]
        if prefix is not None:
            line = [*prefix, sys.executable, "-m", "premia.app", *arguments]
            environment = {**os.environ, **(env or {})}
            done = subprocess.run(line, capture_output=True, text=True, env=environment)
            return Ended(done.returncode, done.stdout, done.stderr)
        monkeypatch.setattr(sys, "argv", ["premia", *arguments])
        try:
            command.run()
            code = 0
        except SystemExit as stop:
            code = stop.code
        return Ended(code, *capfd.readouterr())

    return run


@pytest.fixture
def contents():
    """The bytes of each result file: all but what tells when and how the run was launched."""

    def read(folder):
        files = [name for name in open_run(folder).info.files if name != "tracker"]
        return {name: (folder / name).read_bytes() for name in files if ".hydra" not in name}

    return read
