"""A small clean panel, and helpers that the data tests share."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from premia.data.file import PanelFile

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")


def clean_frame(assets=12, months=18, seed=0):
    """Sorted and balanced, with values that text holds exactly."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2000-01-31", periods=months, freq="ME")
    size = assets * months
    return pd.DataFrame(
        {
            "date": dates.repeat(assets),
            "asset": np.tile(np.arange(101, 101 + assets), months),
            "ret": rng.normal(0.01, 0.08, size).round(5),
            "market_cap": rng.lognormal(8, 1, size).round(2),
            "bm": np.where(rng.random(size) < 0.1, np.nan, rng.normal(size=size).round(4)),
        }
    )


def factor_frame(months=400):
    """Decimal, with a different risk-free rate in each month."""
    dates = pd.date_range("1999-01-31", periods=months, freq="ME")
    market = np.random.default_rng(1).normal(0.005, 0.04, months).round(4)
    return pd.DataFrame({"date": dates, "mktrf": market, "rf": 1e-5 * (100 + np.arange(months))})


def write(path, text):
    path.write_text("".join(line.strip() + "\n" for line in text.strip().splitlines()))
    return path


def load(path, **keys):
    return PanelFile(path=path, **{"returns": "excess", **keys}).load(0)


def by_row(panel, values):
    """{(month, asset): value}, for comparing with what was worked out by hand."""
    months = panel.months[panel.month_of_row].astype(str).tolist()
    keys = zip(months, panel.asset_names[panel.asset].tolist(), strict=True)
    return dict(zip(keys, np.asarray(values).tolist(), strict=True))


def assert_same(panel, expected, but=()):
    for field in fields(panel):
        if field.init and field.name not in ("summary", "choice", "columns", *but):
            ours, theirs = getattr(panel, field.name), getattr(expected, field.name)
            if isinstance(ours, dict):
                assert ours.keys() == theirs.keys()
                for name in ours:
                    np.testing.assert_allclose(ours[name], theirs[name], atol=1e-12, err_msg=name)
            elif isinstance(ours, np.ndarray) and ours.dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12, err_msg=field.name)
            else:
                np.testing.assert_array_equal(ours, theirs, err_msg=field.name)
