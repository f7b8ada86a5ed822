from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from premia.api import ConfigError, DataError, Experiment
from premia.core.services import no_progress
from premia.studies.calibration import Calibration
from premia.studies.planted import SHAPES, plant
from tests.panels import SHORT, SMALL, small_panel


def study(settings=None, **keys):
    config = {"data": SMALL, "model": "ols", "split": SHORT, "strategy": "hl"} | keys
    (section,) = Calibration(**settings or {}).sections(
        Experiment.from_config(config), None, no_progress
    )
    return {table.name: table.frame for table in section.tables}, section.verdict


@pytest.mark.parametrize("shape", SHAPES.values())
def test_planting_keeps_the_noise_and_removes_the_datas_own_premium(shape):
    panel = small_panel(months=400)
    panel = replace(panel, target=panel.target + 0.05 * panel.x[:, 0])
    planted = plant(panel, shape, 0.007, np.random.default_rng(0))
    noise, known = planted.target - planted.truth, ~np.isnan(panel.target)
    assert planted.truth.std() == pytest.approx(0.007)
    assert_allclose(np.abs(noise), np.abs(panel.target - np.nanmean(panel.target)), atol=1e-12)
    assert abs(np.polyfit(panel.x[known, 0], noise[known], 1)[0]) < 0.01


def test_it_passes_right_errors_and_exposes_those_that_ignore_the_market():
    settings = {"shapes": "linear", "replications": 25, "months": 1}
    data = SMALL | {"macro": 0}
    coverage, verdicts = {}, {}
    for method in ("auto", "gibbs"):
        tables, verdicts[method] = study(settings, data=data, uncertainty=method)
        levels = tables["coverage_by_level"].query("Premium == 'All assets'").set_index("Level")
        coverage[method] = levels["Coverage"]
        assert set(tables["coverage_by_portfolio"]["Portfolio"]) == {"hl_ew", "hl_vw"}
        assert len(tables["coverage_by_confidence"]) == 4
    assert_allclose(coverage["auto"], coverage["auto"].index, atol=0.12)
    assert coverage["gibbs"][0.95] < 0.85 and "too narrow" in verdicts["gibbs"]
    assert "too narrow" not in verdicts["auto"]


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [({"uncertainty": "none"}, "uncertainty=auto"), ({"horizon": 3}, "horizon=1")],
)
def test_it_refuses_what_it_cannot_judge(keys, remedy):
    with pytest.raises(ConfigError, match=remedy):
        study(**keys)


def test_it_needs_characteristics():
    panel = small_panel()
    experiment = Experiment.from_config({"split": SHORT})
    with pytest.raises(DataError, match="has none"):
        Calibration().trials(experiment, replace(panel, x=panel.x[:, :0], names=()), no_progress)
