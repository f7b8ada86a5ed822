import numpy as np
import pytest
from numpy.testing import assert_allclose

from premia.api import Capability, Fit, LowRank, Model, run
from tests.panels import SHORT, SMALL


class Known(Fit):
    """0.01 a + 0.02 b^2 + 0.03 a b, where only the slope on a is unsure."""

    def predict(self, month):
        a, b = month.x[:, :2].T.astype(float)
        return 0.01 * a + 0.02 * b**2 + 0.03 * a * b

    def error(self, month):
        return LowRank.from_loadings(0.004 * month.x[:, :1])


class Oracle(Model):
    offers = frozenset({Capability.ERRORS})

    def fit(self, window):
        return Known()


@pytest.fixture(scope="module")
def results():
    data = SMALL | {"assets": 3_000, "characteristics": 4, "missing": 0}
    return run(data, model=Oracle(), split=SHORT, strategy="hl")


def test_marginal_effects_and_their_errors_are_those_of_a_known_forecast(results):
    table = results.table("marginal_effects").set_index(["Characteristic", "Percentile"])
    first, second, _, idle = results.predictors[:4]
    rank = table.loc[first].index.to_numpy() / 50 - 1
    assert_allclose(table.loc[first, "Standard error"], 0.004 * np.abs(rank), atol=1e-4)
    assert_allclose(table.loc[second, "Effect"], 0.02 * (rank**2 - 1 / 3), atol=2e-3)
    assert_allclose(table.loc[idle, "Effect"], 0, atol=2e-3)


def test_the_one_true_interaction_comes_first_at_its_size(results):
    top, next_best = results.table("interactions").head(2).itertuples()
    assert (top.First, top.Second) == results.predictors[:2]
    assert top.Slope == pytest.approx(0.03, rel=0.01) and abs(next_best.Slope) < 3e-4
