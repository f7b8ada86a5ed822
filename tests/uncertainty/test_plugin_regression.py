"""A plugin offers what `gibbs`, `pymc` and `clustered` need through `premia.api` alone."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose

from premia import api
from tests.panels import SHORT, SMALL

L2 = 0.01


def project(month, coefficients):
    return np.column_stack([np.ones(month.n_rows), api.predictors(month)]) @ coefficients


@dataclass(frozen=True)
class RidgeFit(api.Fit):
    regression: api.Regression

    def predict(self, month):
        return project(month, self.regression.coefficients)


class OwnRidge(api.Model):
    offers: ClassVar = frozenset({api.Capability.MOMENTS, api.Capability.PRIOR})
    tuned: ClassVar = True

    def fit(self, window):
        moments = api.Moments.of(window.train)
        total = moments.total() / moments.counts.sum()
        penalised = np.arange(len(total) - 1) > 0
        slopes = np.linalg.solve(total[:-1, :-1] + np.diag(L2 * penalised), total[:-1, -1])
        return RidgeFit(api.Regression(moments, slopes, penalised, 0.0, L2, project))


@pytest.mark.parametrize("method", ["gibbs", "clustered"])
def test_a_plugins_ridge_gets_the_errors_of_the_built_in_one(method):
    built_in = {"name": "ridge", "l2": L2, "macro_penalty": 1}
    keys = {"split": SHORT, "strategy": "hl", "uncertainty": method}
    ours, theirs = (api.run(SMALL, model=m, **keys).forecasts for m in (built_in, OwnRidge()))
    assert_allclose(theirs[["forecast", "se"]], ours[["forecast", "se"]], atol=1e-7)
    assert api.build("uncertainty", "pymc").accepts(OwnRidge())
