"""The same backtest with cvxportfolio's single-period optimiser. Prints its seconds.

Arguments: the inputs (.npz), where to write the weights (.npy), cvxpy's solver, and `plain` to
compile each month's problem anew or `parametrised` to compile it once.
"""

import sys
import time
from pathlib import Path

import cvxportfolio as cvx
import cvxpy as cp
import numpy as np
import pandas as pd

FOLDER = Path(sys.argv[1]).parent
given = dict(np.load(sys.argv[1]))
months, assets, factors = given["loadings"].shape
dates = pd.date_range("2000-01-01", periods=months + 1, freq="MS", tz="UTC")
names = [f"S{number:05}" for number in range(assets)]
aum = float(given["aum"])


def by_date(key: str) -> pd.DataFrame:
    return pd.DataFrame(given[key], dates[:months], names)


rows = pd.MultiIndex.from_product([dates[:months], range(factors)])
exposures = pd.DataFrame(given["loadings"].transpose(0, 2, 1).reshape(-1, assets), rows, names)
returns = by_date("returns").reindex(dates, fill_value=0.0).assign(USDOLLAR=0.0)
market = cvx.UserProvidedMarketData(returns, min_history=pd.Timedelta(0), base_location=FOLDER)


class Impact(cvx.costs.Cost):
    """The sum of rate x trade^2. cvxportfolio's own grows with wealth; premia's fund does not."""

    def __init__(self, rate: pd.DataFrame) -> None:
        self.rate = cvx.estimator.DataEstimator(rate, compile_parameter=True, non_negative=True)

    def compile_to_cvxpy(self, z, **_):
        return self.rate.parameter @ cp.square(z[:-1])


risk = cvx.FactorModelCovariance(F=exposures, d=by_date("diagonal"))
gain = cvx.ReturnsForecast(by_date("mean")) - 0.5 * risk
gain -= cvx.TransactionCost(a=by_date("spread"), b=None) + Impact(by_date("impact"))
gain -= cvx.HoldingCost(short_fees=100 * float(given["borrow_fee"]), periods_per_year=12)
cap = float(given["max_weight"])
limits = [cvx.DollarNeutral(), cvx.LeverageLimit(float(given["leverage"]))]
limits += [cvx.MaxWeights(cap), cvx.MinWeights(-cap)]
policy = cvx.SinglePeriodOptimization(
    gain, limits, include_cash_return=False, solver=sys.argv[3], ignore_dpp=sys.argv[4] == "plain"
)

start = time.process_time()
# No costs are taken from its cash, since premia's weights drift with the gross return.
result = cvx.MarketSimulator(market_data=market, costs=[], base_location=FOLDER).backtest(
    policy, start_time=dates[0], initial_value=aum
)
seconds = time.process_time() - start
np.save(sys.argv[2], result.w_plus[names].to_numpy()[:months])
print(seconds)
