import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from premia import api
from premia.core.choice import Choice
from premia.core.errors import DataError
from premia.data.allena_sim import AllenaSim
from premia.data.derived import derived_values, with_signals
from premia.data.frame import panel_from_frame
from premia.data.french import French
from premia.data.market import Market
from premia.data.signals import DERIVED
from premia.data.vetting import vet
from tests.data.samples import SHARED, needs_shared
from tests.data.worlds import LEAKS, World, honest_columns


def named(panel, **keys):
    """The columns that the stop offers to trust."""
    with pytest.raises(DataError) as stop:
        vet(panel, **keys)
    return set(re.search(r"data\.trusted=\[(.*)\]", str(stop.value))[1].split(","))


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_named_and_its_neighbours_are_not(kind):
    world = World(assets=100, months=96, seed=7)
    columns = LEAKS[kind](world)
    columns = columns if isinstance(columns, dict) else {"a": columns}
    panel = world.panel(columns | {"slow": world.slow(), "quick": world.noise()})
    assert named(panel) == columns.keys() - {"honest"}


def test_all_leaks_are_named_at_once_and_trust_lets_them_through():
    world = World()
    columns = LEAKS["difference"](world) | {"c": world.forward(12), "d": world.slow()}
    assert named(world.panel(columns)) == {"a", "b", "c"}
    assert named(world.panel(columns, trusted=("C",))) == {"a", "b", "C"}
    notes = vet(world.panel(columns, trusted=("a", "c")))
    assert notes == ["Not screened for look-ahead (data.trusted): a, c."]


def test_a_column_that_rebuilds_the_target_with_the_price():
    world = World()
    scale = np.exp(3 * world.noise())
    panel = world.panel({"a": scale * (1 + world.next)}, price=scale.to_numpy().ravel())
    assert named(panel) == {"a"}


def test_an_adjusted_price_that_is_no_predictor_blames_no_column():
    world = World(assets=200)
    price = (world.price / world.price.iloc[-1]).to_numpy().ravel()
    assert vet(world.panel({"a": world.slow()}, price=price)) == []


def test_a_column_that_a_strategy_reads_is_vetted_too():
    world = World()
    panel = replace(world.panel(), columns={"score": world.next.to_numpy().ravel()})
    assert named(panel, keep=["score"]) == {"score"}


@pytest.mark.parametrize(
    "leak",
    [
        lambda market, noise: {"a": market.shift(-1) + 0.04 * noise},
        lambda market, noise: {"a": (1 + market).cumprod().shift(-1)},
        lambda market, noise: {"a": market.rolling(12).sum().shift(-12)},
        lambda market, noise: {"a": noise + market.shift(-1), "b": noise},
    ],
)
def test_macro_series_that_know_the_market(leak):
    world = World(assets=30, months=180)
    market = world.ret.mean(axis=1)
    series = leak(market, world.noise()[0])
    assert named(world.panel(macro=series | {"slow": world.slow()[0], "past": market})) == {*series}


@pytest.mark.parametrize("months", [2, 3, 12])
def test_a_target_that_spans_several_months(months):
    world = World()
    with pytest.raises(DataError, match=r"span several months.*horizon"):
        vet(world.panel(target=world.forward(months)))
    vet(world.panel(target=world.forward(months), trusted=("ret",)))


def test_a_target_that_was_shifted_the_wrong_way():
    world = World()
    with pytest.raises(DataError, match="repeats the return of 2 months earlier"):
        vet(world.panel(target=world.ret.shift(1)))


@pytest.mark.parametrize(("assets", "months"), [(2, 40), (5, 14), (10, 36), (25, 60), (150, 120)])
def test_strong_real_signals_and_small_panels_pass(assets, months):
    for seed in range(100, 104):
        world = World(assets, months, seed)
        columns, market = honest_columns(world), world.ret.mean(axis=1)
        vet(world.panel(columns, macro={"past": market, "index": (1 + market).cumprod()}))


def test_assets_that_one_factor_orders_every_month_pass():
    """Bonds by duration: the correlation is near 1 or -1 in each month."""
    for seed in range(5):
        world = World(assets=40, months=48, seed=seed)
        duration = world.fixed(np.arange(1.0, 41))
        world.ret = duration.mul(0.002 * world.noise()[0] + 0.0005, axis=0) + 0.001 * world.noise()
        vet(world.panel({"duration": duration, "yield": duration + world.slow()}))


def test_a_signal_between_likely_and_impossible_gets_a_note():
    world = World()
    (note,) = vet(world.panel({"a": world.next + 0.32 * world.noise()}))
    assert note.startswith("Possible look-ahead: a has a rank correlation of 0.2")


@pytest.mark.parametrize(
    "source",
    [Market(assets=150, months=120), Market(assets=150, months=120, nonlinear=10)]
    + [AllenaSim.numbered(model, characteristics=6) for model in (1, 2, 3, 4)],
)
def test_simulated_markets_pass_as_a_file_would(source):
    vet(replace(source.load(0), truth=None, choice=Choice()))


def test_a_simulated_premium_may_be_any_size():
    world = World()
    signal = world.plant(world.slow(), 0.1)
    vet(world.panel({"a": signal}, truth=0.1 * signal.to_numpy().ravel()))


@needs_shared
def test_real_markets_pass_with_their_signals_as_columns():
    keys = {
        "factors": SHARED / "french/F-F_Research_Data_Factors.csv",
        "macro": SHARED / "welch_goyal/PredictorData2022_monthly.csv",
    }
    stocks = panel_from_frame(pd.read_parquet(SHARED / "us_stocks_1963_1993.parquet"), **keys)
    industries = French(path=SHARED / "french/49_Industry_Portfolios.csv", end=2018, **keys).load(0)
    for panel in (stocks, industries):
        assert vet(with_signals(panel, derived_values(panel, panel.ret, DERIVED))) == []


KEYS = {"returns": "excess", "model": "ols", "split": {"train": 24, "validation": 12}}


def as_frame(world, **tables):
    frame = pd.DataFrame({name: table.to_numpy().ravel() for name, table in tables.items()})
    frame["date"] = pd.date_range("2000-01-31", periods=world.months, freq="ME").repeat(
        world.assets
    )
    frame["asset"] = np.tile(100 + np.arange(world.assets), world.months)
    return frame.assign(ret=world.ret.to_numpy().ravel())


def test_the_remedies_that_a_stop_gives_work():
    world = World(assets=30, months=60)
    frame = as_frame(world, score=world.next + 0.02 * world.noise())
    with pytest.raises(DataError, match=r"data\.exclude=\[score\] features\.price_signals=true"):
        api.run(frame, **KEYS)
    signals = {"name": "rank", "price_signals": True}
    for remedy, foresees in (({"exclude": "score"}, False), ({"trusted": "score"}, True)):
        forecasts = api.run(frame, features=signals, **remedy, **KEYS).forecasts
        assert (forecasts["forecast"].corr(forecasts["realized"]) > 0.5) == foresees


@pytest.mark.parametrize("characteristics", [None, ["value"]])
def test_next_months_market_cap_is_stopped_even_if_it_only_weights(characteristics):
    world = World(assets=30, months=60)
    frame = as_frame(world, MktCap=world.price.shift(-1), value=world.slow())
    with pytest.raises(DataError, match=r"data\.exclude=\[MktCap\]"):
        api.run(frame, characteristics=characteristics, **KEYS)
    results = api.run(frame, characteristics=characteristics, exclude="MktCap", **KEYS)
    assert list(results.data.missing) == ["value"]
