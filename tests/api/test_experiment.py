import subprocess
import sys

import pandas as pd
import pytest

from premia.api import ConfigError, Experiment, run
from tests.panels import SHORT, SMALL, long_frame


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"modle": "ols"}, "no setting modle. Did you mean model?"),
        ({"model": "laso"}, "no model=laso. Did you mean lasso?"),
        ({"model": {"name": "lasso", "l11": 1}}, "no setting model.l11. Did you mean l1?"),
        ({"model": {"name": "lasso", "l1": -1}}, "model.l1: Input should be greater"),
        ({"model": {"name": "lasso", "l1": []}}, "model.l1: .* at least 1"),
        ({"trading": {"cost": "free"}}, "trading.cost: Input should be a valid number"),
        ({"seed": -1}, "^seed: Input should be greater"),
        ({"data": {"name": "file"}}, r"Set data.path="),
        ({"strategy": ["hl", "hl"]}, "listed twice"),
        ({"uncertainty": "none", "strategy": "t_sorted"}, "t_sorted needs standard errors"),
        ({"model": "nn3", "uncertainty": "gibbs"}, "gibbs works with model=elastic_net, lasso"),
        ({"model": "coco", "residual": "factor"}, "model=coco works with residual=iid"),
    ],
)
def test_wrong_settings_are_refused_with_the_reason(config, message):
    with pytest.raises(ConfigError, match=message):
        Experiment.from_config(config)


def test_without_errors_the_default_sorts_that_need_them_are_left_out_and_named():
    results = run(SMALL, split=SHORT, uncertainty="none")
    assert not results.returns["portfolio"].str.contains("confident").any()
    assert "confident_hl, low_confident_hl" in repr(results)
    assert repr(results).startswith("SIMULATED")


def test_a_frame_is_left_as_it_was_and_a_small_universe_is_pointed_out(tmp_path):
    frame = long_frame(assets=30)
    before = frame.copy()
    results = run(frame, returns="excess", split=SHORT)
    pd.testing.assert_frame_equal(frame, before)
    assert "fewer groups" in results.notes[0]
    assert not results.simulated
    assert "fewer groups" in results.report(tmp_path).read_text("utf-8")


def test_a_linear_run_imports_neither_hydra_nor_any_heavy_library():
    code = f"""
import sys
from premia.api import run
run({SMALL}, split={SHORT}, model="ols")
print(*{{"hydra", "torch", "pymc", "cvxpy", "wandb", "matplotlib"}} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
