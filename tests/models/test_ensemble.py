from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose

from premia.api import Fit, Model, run
from tests.panels import SHORT, SMALL


def forecasts(model, **keys):
    return run(
        SMALL, model=model, **{"split": SHORT, "strategy": "hl", "uncertainty": "none"} | keys
    )


def ensemble(*members, **settings):
    return {"name": "ensemble", "members": members, **settings}


def test_it_is_the_mean_of_its_members_run_alone():
    alone = [forecasts(name) for name in ("ols", "lasso")]
    together = forecasts(ensemble("ols", "lasso"))
    for table, column in (("forecasts", "forecast"), ("coefficients", "coefficient")):
        mean = np.mean([getattr(one, table)[column] for one in alone], axis=0)
        assert_allclose(getattr(together, table)[column], mean, atol=1e-13)


@pytest.mark.parametrize("uncertainty", ["auto", "bootstrap"])
def test_copies_of_one_model_are_no_surer_than_it(uncertainty):
    alone = forecasts("ols", uncertainty=uncertainty).forecasts["se"]
    copies = forecasts(ensemble("ols", "ols", "ols"), uncertainty=uncertainty).forecasts["se"]
    assert_allclose(copies, alone, rtol=1e-5)


class Memory(Fit):
    """Perfect on the months that it has seen, and wild on any other."""

    def __init__(self, train):
        self.targets = {m.months[0]: np.nan_to_num(m.target) for m in train.each_month()}

    def predict(self, month):
        return self.targets.get(month.months[0], 0.2 * month.x[:, 0])


class Memoriser(Model):
    def fit(self, window):
        return Memory(window.train)


class TunedMemoriser(Model):
    tuned: ClassVar = True

    def fit(self, window):
        return Memory(window.history)


@pytest.mark.parametrize("cheat", [Memoriser(), TunedMemoriser()])
def test_accuracy_is_judged_on_months_that_no_member_has_seen(cheat):
    refits = forecasts(ensemble("lasso", cheat, weights="accuracy")).diagnostics["refits"]
    assert (refits["lasso.weight"] > 0.99).all()


def test_no_member_has_learned_from_the_months_of_the_validation_loss():
    mixed = forecasts(ensemble("lasso", Memoriser()))
    assert mixed.validation_loss > forecasts("lasso").validation_loss
