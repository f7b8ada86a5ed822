from dataclasses import replace

import numpy as np
import pytest

from premia.api import Forecast, LowRank, build, run
from premia.backtest.track_record import TrackRecord
from tests.panels import SHORT, long_frame, small_panel

PANEL = small_panel(assets=200, months=160, characteristics=1, industries=0, macro=0)
SLOPE, ITS_ERROR = 0.01, 0.0005


def drifts(earned, seed=0, method="sieve"):
    """The error that is added to a forecast slope, over it, if `earned` is each month's share."""
    rng, record, added = np.random.default_rng(seed), TrackRecord(build("uncertainty", method)), []
    for month, share in zip(PANEL.each_month(), earned, strict=False):
        x = month.x[:, 0].astype(float)
        returns = share * SLOPE * x + rng.normal(0, 0.05, month.n_rows)
        error = LowRank(ITS_ERROR * x[:, None], np.full(month.n_rows, 1e-8))
        reviewed = record.reviewed(replace(month, target=returns), Forecast(SLOPE * x, error))
        weights = x / (x @ x)
        added.append(max(reviewed.error.quad(weights) - error.quad(weights), 0) ** 0.5 / SLOPE)
    return np.array(added)


def test_a_premium_that_has_gone_gets_an_error_of_its_own_size():
    added = drifts(np.r_[np.ones(60), np.zeros(100)])
    assert added[:60].mean() < 0.05
    assert added[-20:] == pytest.approx(0.9, abs=0.2)


def test_a_steady_premium_is_all_but_left_alone():
    assert np.mean([drifts(np.ones(160), seed) for seed in range(10)]) < 0.01


def test_a_months_errors_do_not_depend_on_its_own_or_later_returns():
    steady, broken = (drifts(np.r_[np.zeros(50), np.full(10, share)]) for share in (0, -50))
    assert np.array_equal(steady[:51], broken[:51]) and broken[51] != steady[51]


def test_other_methods_keep_their_meanings():
    assert not drifts(np.zeros(100), method="clustered").any()


def test_a_run_widens_its_errors_after_a_premium_turns_round_and_says_so():
    frame = long_frame(assets=100, months=100)
    late = frame["date"] > "2003"
    frame["ret"] += np.where(late, -0.04, 0.02) * frame.groupby("asset")["value"].shift().fillna(0)
    keys = {"returns": "excess", "model": "ols", "split": SHORT | {"refit_every": 99}}
    wide, plain = (
        run(frame, uncertainty={"name": "sieve", "drift": drift}, strategy="hl", **keys)
        for drift in (True, False)
    )
    last = [
        r.diagnostics["portfolios"].query("portfolio == 'hl_ew'").iloc[-1] for r in (wide, plain)
    ]
    assert last[0]["se"] > last[0]["forecast"] > 4 * last[1]["se"]
    assert any("drift" in note for note in wide.notes)
    assert not any("drift" in note for note in plain.notes)
