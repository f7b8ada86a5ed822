import numpy as np
import pandas as pd
import pytest
from scipy import stats

from premia.core.design import predictors
from premia.data.features import Rank
from premia.data.market import Market
from premia.data.prepare import prepare
from premia.data.universe import Universe
from tests.data.samples import assert_same


def distance_from_linear(**keys):
    panel = prepare(Market(assets=60, months=80, **keys).load(0), Rank(), Universe())
    z = np.column_stack([np.ones(panel.n_rows), predictors(panel)])
    return np.abs(panel.truth - z @ np.linalg.lstsq(z, panel.truth)[0]).max()


@pytest.mark.parametrize("keys", [{}, {"characteristics": 2, "industries": 0, "macro": 0}])
def test_the_premium_is_linear_in_the_default_predictors_only_without_bends(keys):
    assert distance_from_linear(nonlinear=0, **keys) < 1e-8
    assert distance_from_linear(**keys) > 1e-3


def test_truth_is_the_conditional_mean():
    """Across independent markets, surprises average zero and are unrelated to the premium."""
    moments = []
    for seed in range(30):
        panel = Market(assets=300, months=25, characteristics=10, nonlinear=5).load(seed)
        surprise = panel.target - panel.truth
        moments.append([np.nanmean(surprise), np.nanmean(surprise * panel.truth)])
    assert stats.ttest_1samp(moments, 0).pvalue.min() > 0.01


def test_the_market_looks_real():
    panel = Market().load(0)
    known = ~np.isnan(panel.target)
    r, truth = panel.target[known], panel.truth[known]
    assert 0.002 < 1 - np.mean((r - truth) ** 2) / np.mean(r**2) < 0.02
    assert stats.kurtosis(r) > 2
    assert r.min() > -1
    assert len(panel.asset_names) > 2 * np.diff(panel.offsets).max()  # entries and delistings
    assert 0 < np.isnan(panel.window(0, 359).target).mean() < 0.01  # some leave no last return
    assert 0.03 < np.isnan(panel.x).mean() < 0.2
    assert np.median(panel.market_cap[panel.nyse]) > np.median(panel.market_cap[~panel.nyse])
    average = pd.Series(panel.target).groupby(panel.month_of_row).mean()
    assert average.corr(pd.Series(panel.factors[:, 0])) > 0.9

    rows = pd.DataFrame({"ret": panel.ret, "target": panel.target}).groupby(panel.asset)
    following = rows["ret"].shift(-1).dropna()
    np.testing.assert_array_equal(following, panel.target[following.index])


def test_the_seed_alone_decides():
    market = Market(assets=20, months=30)
    assert_same(market.load(3), market.load(3))
    assert market.load(3).target[0] != market.load(4).target[0]
