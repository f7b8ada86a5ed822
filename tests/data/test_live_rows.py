"""Padding, frozen prices, suspensions, intermittent columns, and what is kept and derived."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from premia.core.choice import Choice
from premia.core.errors import ConfigError
from premia.core.panel import ROW_FIELDS
from premia.data.features import Rank, Untransformed
from premia.data.market import Market
from premia.data.prepare import prepare
from premia.data.signals import FROM_RETURNS
from premia.data.universe import Universe
from tests.data.worlds import World


def small():
    return World(assets=6, months=40)


def flat(table):
    return np.asarray(table, float).ravel()


def months_of(panel, asset):
    """The months since the world's first in which the asset has a row."""
    months = panel.months[panel.month_of_row[panel.asset == asset]]
    return (months - np.datetime64("2000-01")).astype(int).tolist()


def assert_same_bytes(ours, theirs):
    for name in (*ROW_FIELDS, "months", "offsets", "macro"):
        if getattr(theirs, name) is not None:
            assert getattr(ours, name).tobytes() == getattr(theirs, name).tobytes(), name
    assert {k: v.tobytes() for k, v in ours.columns.items()} == {
        k: v.tobytes() for k, v in theirs.columns.items()
    }


@pytest.mark.parametrize("padding", ["empty", "repeated", "changing"])
@pytest.mark.parametrize("ret_given", [True, False])
def test_rows_after_a_delisting_change_nothing(padding, ret_given):
    world = small()
    value = world.slow()
    world.ret.loc[25:, 0] = world.ret.loc[37:] = np.nan
    value.loc[37:] = np.nan
    if padding != "changing":
        value.loc[25:, 0] = np.nan if padding == "empty" else value.loc[24, 0]
        value.loc[37:] = np.nan

    def raw():
        panel = world.panel({"value": value})
        return panel if ret_given else replace(panel, ret=None)

    bare = raw().keep(flat(world.ret.notna()) == 1).window(0, 37)
    ours, theirs = (prepare(p, Rank(price_signals=True), Universe()) for p in (raw(), bare))
    assert_same_bytes(ours, theirs)
    assert months_of(ours, 0)[-1] == 24
    assert "12% of the rows are not used" in ours.summary.notes[0]


def test_a_month_given_only_to_be_forecast_stays():
    world = small()
    world.ret.loc[39] = np.nan
    assert months_of(prepare(world.panel({"value": world.slow()}), Rank(), Universe()), 0)[-1] == 39


@pytest.mark.parametrize(
    ("known_as", "last"), [("zero", 21), ("total", 21), ("price", 21), ("", 22)]
)
def test_a_frozen_price_leaves_once_that_is_known_and_returns_when_it_moves(known_as, last):
    world = small()
    world.ret.loc[20:29, 0] = world.ret.loc[5:6, 1] = 0.0
    total, price = flat(world.ret).copy(), flat(world.price)
    if known_as != "zero":
        jitter = 0.002 if known_as else 0.0001
        world.ret = world.ret.sub(0.003 + jitter * (np.arange(40) % 2), axis=0)
    raw = world.panel({"value": world.slow()}, price=price if known_as == "price" else None)
    raw = replace(raw, columns={"total_ret": total} if known_as == "total" else {})
    kept = prepare(replace(raw, x=raw.x.copy()), Rank(), Universe(max_idle_months=None))
    panel = prepare(raw, Rank(), Universe())
    assert months_of(panel, 0) == [*range(last + 1), *range(30, 40)]
    assert months_of(panel, 1) == months_of(kept, 0) == list(range(40))


def test_the_most_liquid_and_the_suspended():
    world = small()
    volume, suspended = world.fixed([60.0, 50, 40, 30, 20, 10]), world.fixed(np.zeros(6))
    for asset, months in ((0, slice(10, 15)), (1, slice(20, 39)), (5, slice(3, 5))):
        suspended.loc[months, asset], volume.loc[months, asset] = 1, 0
        world.ret.loc[months, asset] = 0
    columns = {"dollar_volume": flat(volume), "suspended": flat(suspended)}
    raw = replace(world.panel({"value": world.slow()}), columns=columns)
    panel = prepare(raw, Rank(), Universe(most_liquid=3))
    assert months_of(panel, 0) == months_of(panel, 2) == list(range(40))
    assert months_of(panel, 1) == list(range(32))
    assert months_of(panel, 3) == [*range(10, 16), *range(20, 40)]
    assert months_of(panel, 5) == []
    assert panel.columns["suspended"].sum() == 6 + 12
    with pytest.raises(ConfigError, match="dollar_volume"):
        prepare(world.panel({"value": world.slow()}), Rank(), Universe(most_liquid=3))


@pytest.mark.parametrize("hold", [12, 4])
def test_intermittent_columns_hold_their_last_value(hold):
    world = World(assets=24, months=40)
    month, asset = np.indices((40, 24))
    columns = {
        "december": world.noise().where((month % 12 == 11) & (month < 20)),
        "fiscal": world.noise().where((month + asset) % 12 == 0),
        "quarterly": world.noise().where(month % 3 == 0),
        "monthly": world.noise().mask(world.chance(0.2)),
    }
    raw = world.panel(columns)
    panel = prepare(raw, Rank(hold_months=hold), Universe(), keep=list(columns))
    for name, values in columns.items():
        expected = values if name == "monthly" else values.ffill(limit=hold)
        np.testing.assert_allclose(panel.columns[name], flat(expected), rtol=1e-6, err_msg=name)
    assert f"december, fiscal, quarterly. An asset's last value holds for up to {hold}" in str(
        panel.summary.notes
    )


@pytest.mark.parametrize(
    ("own", "choice", "wanted", "expected"),
    [
        ([], {}, None, FROM_RETURNS),
        ([], {"exclude": ("Beta", "mom1m")}, None, (*FROM_RETURNS[1:-2], "idiovol")),
        ([], {"characteristics": ("season", "mom1m")}, None, ("mom1m", "season")),
        (["v"], {}, None, ("v",)),
        (["v"], {}, True, ("v", *FROM_RETURNS)),
        (["v"], {"characteristics": ("v", "mom6m")}, None, ("v", "mom6m")),
        (["v"], {"has_characteristics": False}, None, ("v", *FROM_RETURNS)),
        ([], {"has_characteristics": True, "exclude": ("v",)}, True, FROM_RETURNS),
    ],
)
def test_derived_signals_are_chosen_like_columns(own, choice, wanted, expected):
    world = small()
    raw = replace(world.panel({name: world.slow() for name in own}), choice=Choice(**choice))
    assert prepare(raw, Rank(price_signals=wanted), Universe()).names == expected


def test_leaving_out_the_only_column_does_not_bring_in_others():
    raw = replace(small().panel(), choice=Choice(exclude=("v",), has_characteristics=True))
    with pytest.raises(ConfigError, match=r"features\.price_signals=true"):
        prepare(raw, Rank(), Universe())


def test_daily_signals_replace_monthly_ones():
    world = small()
    daily = {"beta": "daily_beta", "maxret": "daily_maxret", "ill": "illiquidity"}
    columns = {column: flat(world.noise()) for column in daily.values()}
    panel = prepare(replace(world.panel(), columns=columns), Untransformed(), Universe())
    for name, column in daily.items():
        np.testing.assert_allclose(panel.x[:, panel.names.index(name)], columns[column][72:], 1e-6)


def test_kept_columns_are_raw_whether_or_not_they_predict():
    world = small()
    value = world.slow()
    raw = replace(world.panel({"Value": value}), columns={"unasked": flat(value)})
    panel = prepare(raw, Rank(), Universe(), keep=["value", "mom1m", "beta"])
    np.testing.assert_allclose(panel.columns["value"], flat(value), rtol=1e-6)
    np.testing.assert_allclose(panel.columns["mom1m"], flat(world.ret), rtol=1e-6)
    slope = np.polyfit(world.ret[4:].mean(axis=1), world.ret[4:], 1)[0]
    np.testing.assert_allclose(panel.columns["beta"][-6:], slope)
    assert panel.names == ("Value",)
    assert "unasked" not in panel.columns
    with pytest.raises(ConfigError, match="Did you mean Value"):
        prepare(world.panel({"Value": value}), Rank(), Universe(), keep=["Valu"])


def test_a_bad_print_and_its_undoing_can_be_left_out():
    world = small()
    world.ret.loc[20:21, 0], world.ret.loc[20:21, 1] = [99, -0.99], [12, -0.2]
    raw = world.panel({"value": world.slow()})
    panel = prepare(raw, Rank(omit_extreme_returns=True), Universe())
    expected = pd.DataFrame(raw.target.reshape(40, 6), copy=True)
    expected.loc[19:20, 0] = expected.loc[19, 1] = 0
    np.testing.assert_array_equal(panel.realized, flat(expected))
    np.testing.assert_array_equal(panel.target, flat(expected.mask(expected == 0)))


@pytest.mark.parametrize("months", [14, 30, 47])
def test_appending_months_changes_no_byte_of_earlier_rows(months):
    def prepared(months):
        raw, rng = Market(assets=40, months=48, characteristics=8).load(0), np.random.default_rng(0)
        month = raw.month_of_row
        raw.x[(month + raw.asset) % 6 > 0, 1] = np.nan
        raw.x[(month > 30) & (month % 3 > 0), 6] = np.nan  # turns intermittent only later
        raw.ret[(raw.asset < 3) & (month > 27)] = 0
        raw.ret[rng.random(raw.n_rows) < 0.01] = 20
        columns = {"dollar_volume": rng.random(raw.n_rows)}
        columns["suspended"] = 1.0 * (rng.random(raw.n_rows) < 0.05)
        raw = replace(raw, columns=columns, ivol=None).window(0, months)
        raw.target[raw.offsets[-2] :] = np.nan
        features = Rank(price_signals=True, winsorize=0.02, omit_extreme_returns=True)
        return prepare(raw, features, Universe(most_liquid=30, min_price=3), keep=["season"])

    short, full = prepared(months), prepared(48)
    last = short.n_months
    assert_same_bytes(short.window(0, last - 1), full.window(0, last - 1))
    assert_same_bytes(short.without_outcomes(), full.window(0, last).without_outcomes())
