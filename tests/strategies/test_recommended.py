"""`experiment=recommended`, from its config file to its returns, on several simulated markets."""

import pandas as pd

from premia.api import Experiment
from premia.app.config import compose
from premia.core.sharpe import sharpe


def net_returns(seed):
    size = ["data.assets=150", "data.months=150", "data.characteristics=6", f"seed={seed}"]
    overrides = ["experiment=recommended", "split.train=60", "split.validation=12", *size]
    returns = Experiment.from_config(compose(overrides)).run().returns
    return returns.pivot(index="date", columns="portfolio", values="net")


def test_over_several_markets_robust_beats_every_other_portfolio_near_its_volatility():
    net = pd.concat([net_returns(seed) for seed in range(3)])
    ratios = net.apply(lambda returns: sharpe(returns.to_numpy()))
    assert ratios.idxmax() == "robust"
    assert {"cmve", "equal_weight", "hl_ew", "confident_hl_vw"} < set(ratios.index)
    assert 0.03 < net["robust"].std() * 12**0.5 < 0.065
