"""Small runs that the tests of the evaluation and the report share."""

from functools import cache

from premia import api
from premia.data.market import Market

MARKET = Market(assets=220, months=110, characteristics=6, industries=4)
SPLIT = {"train": 36, "validation": 12}


@cache
def market_run():
    return api.run(MARKET, model="ols", split=SPLIT)
