import numpy as np
import pytest

from premia import api


class ByValue(api.Strategy):
    needs_risk = True
    columns = ("market_cap",)

    def weights(self, month):
        weights = month.column("market_cap") / month.forecast.risk.variance()
        return weights / weights.sum()


class ByProperty(ByValue):
    @property
    def needs_risk(self):
        return True


@pytest.mark.parametrize("strategy", [ByValue, ByProperty])
def test_a_strategy_gets_what_it_says_that_it_reads(strategy):
    data = {"name": "market", "assets": 20, "months": 42, "characteristics": 3}
    split = {"train": 24, "validation": 12}
    results = api.run(data, model="ols", split=split, strategy=strategy(), workers=1)
    assert results.choices["risk"] == "factor"
    assert np.allclose(results.weights.groupby("date")["weight"].sum(), 1)
