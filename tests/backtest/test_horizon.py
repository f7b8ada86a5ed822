from typing import ClassVar

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from premia.api import ConfigError, DataError, Fit, Model, run
from tests.panels import SHORT, SMALL, long_frame

SEEN = []


class Flat(Fit):
    def predict(self, month):
        return month.x[:, 0]


class Spy(Model):
    tuned: ClassVar = True

    def fit(self, window):
        SEEN.append(window)
        return Flat()


def test_the_target_is_the_mean_return_until_the_horizon_or_the_assets_exit():
    SEEN.clear()
    frame = long_frame()
    results = run(frame, returns="excess", model=Spy(), uncertainty="none", split=SHORT, horizon=3)
    wide = frame.pivot(index="date", columns="asset", values="ret")
    first, second, third = (wide.shift(-months) for months in (1, 2, 3))
    expected = (first + second.fillna(0) + third.where(second.notna()).fillna(0)) / 3
    train, validation = SEEN[0].train, SEEN[0].validation
    for part in (train, validation):
        rows = part.month_of_row + (part.months[0] - train.months[0]).astype(int)
        columns = wide.columns.get_indexer(part.asset_names[part.asset])
        assert_allclose(part.target, expected.to_numpy()[rows, columns], atol=1e-7)
    fit_month = results.forecasts["date"].to_numpy("datetime64[M]")[0]
    assert (train.n_months, validation.n_months) == (24, 12)
    assert (validation.months[0] - train.months[-1]).astype(int) == 3
    assert (fit_month - validation.months[-1]).astype(int) == 3


@pytest.mark.parametrize("keys", [{"model": "ols", "residual": "factor"}, {"model": "lasso"}])
def test_a_long_horizon_does_not_look_ahead(keys):
    frame = long_frame(months=70)
    keys = keys | {"returns": "excess", "split": SHORT, "horizon": 6, "strategy": ["hl", "cmve"]}
    whole = run(frame, **keys)
    cut = whole.diagnostics["refits"]["fit_date"].iloc[1]
    early = run(frame[frame["date"] <= cut], **keys)
    for name in ("forecasts", "weights"):
        ours, theirs = (
            getattr(r, name).drop(columns="realized", errors="ignore") for r in (whole, early)
        )
        pd.testing.assert_frame_equal(ours[ours["date"] <= cut], theirs, check_exact=True)


@pytest.mark.parametrize("date", ["2018-07", "2018-07-31", 201807, pd.Timestamp("2018-07-01")])
def test_test_start_is_the_first_date_of_the_forecasts(date):
    results = run(SMALL, split={"validation": 12, "test_start": date}, uncertainty="none")
    assert results.forecasts["date"].min() == pd.Timestamp("2018-07-31")


@pytest.mark.parametrize(
    ("date", "error", "message"),
    [
        ("2017-01", DataError, "leaves 12 of the usable months"),
        (2030, DataError, "is after the usable months"),
        ("07/08/2018", ConfigError, "such as 1987-01"),
    ],
)
def test_a_test_start_that_cannot_work_is_refused(date, error, message):
    with pytest.raises(error, match=message):
        run(SMALL, split={"validation": 12, "test_start": date})
