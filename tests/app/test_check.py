from tests.installing import run_command

LEAKY = """
import numpy as np
from premia.api import Fit, Model, register

class Tilt(Fit):
    def __init__(self, slope):
        self.slope = slope

    def predict(self, month):
        return self.slope * month.x[:, 0]

@register("leaky")
class Leaky(Model):
    def fit(self, window):
        return Tilt(np.nanmean(window.train.target.base))  # every month's returns
"""


def test_the_command_fails_on_a_leaky_plugin(plugin, project):
    plugin.write_text(LEAKY)
    printed = run_command("premia-check", "model=leaky", "uncertainty=none", cwd=project, status=1)
    assert "ok    shapes" in printed
    assert "FAIL  no look-ahead" in printed
