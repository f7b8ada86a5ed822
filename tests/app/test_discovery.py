import os
from pathlib import Path

import pytest

from premia.api import ConfigError, Experiment, build
from premia.app.config import compose
from premia.app.run_folder import open_run
from premia.core.component import REGISTRY

OTHER_GROUPS = """
import numpy as np
from premia.api import File, Grid, Network, Strategy, Tracker, register

@register("flat")
class Flat(Strategy):
    size: Grid[float] = (1.0, 2.0)
    def weights(self, month):
        return np.full(len(month.held), self.size[0] / len(month.held))

@register("diary")
class Diary(Tracker):
    def log(self, job, workspace):
        workspace.write_text(str(job.metrics["flat/mean"]))

@register("net")
class Net(Network):
    weights: File
"""


def test_a_local_plugin_is_an_option_and_an_edit_is_never_stale(premia, plugin):
    assert "mine" in premia("--help").out
    premia("model=mine", "strategy=hl", "uncertainty=none", "hydra.run.dir=before")
    stamp = plugin.stat()
    plugin.write_text(plugin.read_text().replace("1 * self.slope", "2 * self.slope"))
    os.utime(plugin, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # the same size and time
    premia("model=mine", "strategy=hl", "uncertainty=none", "hydra.run.dir=after")
    before, after = (open_run(name).record().forecasts["forecast"] for name in ("before", "after"))
    assert before.any()
    assert after.to_numpy() == pytest.approx(2 * before.to_numpy())


def test_other_groups_get_their_config_from_their_fields(premia, plugin, project):
    plugin.write_text(OTHER_GROUPS)
    config = compose(["strategy=[hl,flat]", "model=net", "model.weights=w", "trainer=gpu"])
    assert config["strategy"]["flat"] == {"name": "flat", "size": [1.0, 2.0]}
    assert config["model"]["trainer"]["accelerator"] == "gpu"
    with pytest.raises(ConfigError, match=r"Set model\.weights="):
        compose(["model=net"])
    premia("strategy=flat", "strategy.flat.size=3", "tracker=diary", "hydra.run.dir=run")
    assert float((project / "run/tracker").read_text()) == open_run("run").metrics()["flat/mean"]


@pytest.mark.parametrize("fault", ["import not_installed", "def (", "raise SystemExit"])
def test_a_broken_plugin_names_itself_and_stops_no_other(plugin, caplog, fault):
    half = plugin.read_text().replace('"mine"', '"half"')
    plugin.with_name("broken.py").write_text(f"{half}\n{fault}\n")
    assert Experiment.from_config(compose(["model=mine"])).model.name == "mine"
    assert "plugins/broken.py" in caplog.text
    assert "half" not in REGISTRY["model"]
    for choose in (lambda: compose(["model=half"]), lambda: build("model", "half")):
        with pytest.raises(ConfigError, match=r"(?s)no model=half.*plugins/broken\.py is broken"):
            choose()


def test_a_local_file_replaces_the_shipped_plugin_of_its_name(plugin, caplog):
    plugin.with_name("ipca.py").write_text(plugin.read_text().replace('"mine"', '"ipca"'))
    assert Experiment.from_config(compose(["model=ipca"])).model.slope == 0.01
    assert not caplog.text


@pytest.mark.parametrize("module", ["premia.plugins.twice", "twice"])
def test_a_registered_plugin_can_also_be_a_target(plugin, module):
    plugin.rename(plugin.with_name("twice.py"))
    config = compose([f"model._target_={module}.Mine", "model.slope=3"])
    assert Experiment.from_config(config).model.slope == 3
    assert REGISTRY["model"]["mine"].__module__ == "premia.plugins.twice"


def test_the_checkouts_own_plugins_are_not_registered_twice(project, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.chdir(Path(__file__).parents[2])
        assert compose(["model=ipca"])["model"]["name"] == "ipca"
    assert not caplog.text


def test_an_installed_package_is_found_through_its_entry_point(premia, plugin, project):
    site = project / "site"
    (info := site / "theirs-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[premia.plugins]\ntheirs = theirs\nlost = lost\n")
    plugin.rename(site / "theirs.py")
    ended = premia("model=mine", "--help", prefix=(), env={"PYTHONPATH": str(site)})
    assert "slope: 0.01" in ended.out
    assert "lost (lost) is broken" in ended.err
