"""`experiment=recommended`, from its config file to its returns."""

from premia.api import Experiment
from premia.app.config import compose


def test_robust_beats_cmve_and_every_sort_after_costs_on_a_simulated_market():
    size = ["data.assets=300", "data.months=240", "data.characteristics=10"]
    results = Experiment.from_config(compose(["experiment=recommended", *size])).run()
    net = results.returns.groupby("portfolio", observed=True)["net"]
    sharpe = net.mean() / net.std()
    assert sharpe.idxmax() == "robust"
    assert {"cmve", "hl_ew", "confident_hl_vw"} < set(sharpe.index)
    assert 0.035 < net.std()["robust"] * 12**0.5 < 0.065
