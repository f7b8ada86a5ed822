"""What a column is taken for: prices, returns and their units, identifiers, benchmarks, series."""

import numpy as np
import pandas as pd
import pytest

from premia.core.errors import DataError
from premia.data.file import PanelFile
from premia.data.frame import panel_from_frame
from premia.data.options import FileOptions
from premia.data.reading.keyed import read_by_asset, read_columns
from tests.data.samples import assert_same, clean_frame, factor_frame, load, write

CLEAN = clean_frame().assign(asset=lambda frame: "S" + frame["asset"].astype(str))
FACTORS = factor_frame()
RETURNS = CLEAN.pivot(index="date", columns="asset", values="ret").rename_axis(columns=None)
PRICES = 20 * (1 + RETURNS).cumprod()
LEVEL = 20 * (1 + CLEAN["ret"]).groupby(CLEAN["asset"]).cumprod()
YAHOO = pd.concat(
    {"Adj Close": PRICES, "Close": PRICES + 1, "Open": PRICES - 1, "Volume": PRICES * 0 + 2100},
    axis=1,
    names=["Price", "Ticker"],
).rename_axis("Date")


def read(frame, **keys):
    return panel_from_frame(frame, **{"returns": "excess", **keys})


def bloomberg_pairs(path):
    parts = [PRICES[name].rename("PX_LAST").rename_axis("Date").reset_index() for name in PRICES]
    body = pd.concat([part.assign(**{"": ""}) for part in parts], axis=1).to_csv(index=False)
    path.write_text(",,,".join(PRICES) + ",,\n" + body)


PRICE_FILES = {
    "wide.csv": PRICES.to_csv,
    "no corner.csv": lambda path: PRICES.to_csv(path, index_label=""),
    "assets in rows.csv": lambda path: PRICES.T.assign(name="A firm").to_csv(path),
    "long.csv": PRICES.stack().rename_axis(["Date", "Ticker"]).rename("Adj Close").to_csv,
    "empty row.csv": PRICES.reindex([*PRICES.index, pd.Timestamp("2000-03-07")]).to_csv,
    "yfinance.csv": YAHOO.to_csv,
    "yfinance by ticker.csv": YAHOO.swaplevel(axis=1).sort_index(axis=1).to_csv,
    "yfinance closes.csv": YAHOO[["Adj Close"]].to_csv,
    "yfinance.parquet": YAHOO.to_parquet,
    "yfinance.xlsx": YAHOO.to_excel,
    "flattened.csv": YAHOO.set_axis([f"{a}.{f}" for f, a in YAHOO.columns], axis=1).to_csv,
    "tuples.csv": YAHOO.set_axis(list(map(str, YAHOO.columns)), axis=1).to_csv,
    "volumes beside.csv": PRICES.join(YAHOO["Volume"].add_suffix("_Volume")).to_csv,
    "datastream.csv": lambda path: path.write_text(
        f"Start,31/01/2000\nEnd,30/06/2001\nName,{','.join(PRICES)}\nCURRENCY{',U$' * 12}\n"
        + PRICES.to_csv(header=False, date_format="%d/%m/%Y")
    ),
    "bloomberg.csv": bloomberg_pairs,
}


@pytest.mark.parametrize("layout", [None, "wide_prices"])
@pytest.mark.parametrize("name", PRICE_FILES)
def test_prices_in_any_shape_give_the_returns(name, layout, tmp_path):
    PRICE_FILES[name](tmp_path / name)
    assert_same(load(tmp_path / name, layout=layout), read(RETURNS[1:]), but=["price"])


def test_adjusted_closes_give_returns_and_quoted_ones_dollars():
    panel = read(YAHOO)
    np.testing.assert_allclose(panel.ret, RETURNS[1:].stack())
    np.testing.assert_allclose(panel.price, PRICES[1:].stack() + 1)
    np.testing.assert_allclose(panel.columns["dollar_volume"], 100 * panel.price)
    assert (panel.names, panel.choice.has_characteristics) == ((), False)


def test_one_stocks_quotes_are_no_assets():
    quotes = PRICES.iloc[:, :5].set_axis(["Open", "High", "Low", "Close", "Volume"], axis=1)
    with pytest.raises(DataError, match="single asset"):
        read(quotes, layout="wide_prices")


def test_volumes_under_any_name_are_no_prices():
    rng = np.random.default_rng(0)
    prices = pd.DataFrame(np.exp(rng.normal(0, 0.2, (60, 20)).cumsum(axis=0)), FACTORS["date"][:60])
    assert len(read(prices).asset_names) == 20
    with pytest.raises(DataError, match=r"Umsatz.*like volumes"):
        read(prices.join((prices * rng.lognormal(9, 0.3, prices.shape)).add_prefix("Umsatz")))


def test_gross_returns_are_no_prices():
    with pytest.raises(DataError, match="gross returns"):
        read(1 + RETURNS)


@pytest.mark.parametrize("gap", [0, "#N/A Field Not Applicable", -99.99])
def test_a_price_that_stands_for_none_is_missing_and_counted(gap):
    prices, missing = PRICES.astype(object), PRICES.copy()
    prices.iloc[-4:, 0], missing.iloc[-4:, 0] = gap, np.nan
    panel = read(prices, layout="wide_prices")
    assert_same(panel, read(missing))
    assert [n for what, n in panel.summary.counts.items() if "as missing" in what] == [4]


@pytest.mark.parametrize(
    ("name", "values"), [("price", LEVEL), ("wealth", LEVEL), ("drift", np.log(LEVEL))]
)
def test_a_prices_level_predicts_only_when_asked(name, values):
    frame = CLEAN.assign(**{name: values})
    assert read(frame).names == ("market_cap", "bm")
    assert read(frame, characteristics=["bm", name]).names == ("bm", name)
    assert name in read(frame, trusted=[name]).names


def test_what_moves_with_the_price_between_renewals_is_a_characteristic():
    book = np.random.default_rng(0).lognormal(size=(12, 3))[CLEAN.index % 12, CLEAN.index // 72]
    assert "mb" in read(CLEAN.assign(mb=LEVEL / book)).names


def test_logarithms_are_known_by_name_or_by_the_price():
    logs = CLEAN.assign(ret=np.log1p(CLEAN["ret"]))
    assert_same(read(logs.rename(columns={"ret": "log_ret"})), read(CLEAN))
    assert_same(read(logs.assign(price=LEVEL)), read(CLEAN.assign(price=LEVEL)))


@pytest.mark.parametrize("name", ["ret_excess", "premium"])
def test_excess_returns_are_taken_from_their_own_column(name):
    frame = CLEAN.assign(**{name: CLEAN["ret"] - 0.004})
    np.testing.assert_allclose(read(frame).ret, CLEAN["ret"] - 0.004)


@pytest.mark.parametrize("counter", ["within a month", "through the file", "of the firm"])
def test_the_identifier_is_the_one_that_follows_assets(counter):
    frame = CLEAN.drop(index=[100, 150]).rename(columns={"asset": "ticker"})
    ids = {
        "within a month": frame.groupby("date").cumcount(),
        "through the file": np.arange(len(frame)),
        "of the firm": frame.index % 12 // 2,
    }
    assert_same(read(frame.assign(id=ids[counter])), read(frame))


def test_benchmarks_are_not_traded():
    known = FACTORS.set_index("date").reindex(RETURNS.index)
    others = {"cash": 0.003, "stocks": known["mktrf"], "^GSPC": RETURNS["S101"] / 2}
    wide = RETURNS.assign(**others).rename(columns={"S102": "RF"})  # a bank's ticker
    panel = read(wide, factors=FACTORS)
    assert set(panel.asset_names) == set(wide) - set(others)
    assert "stocks" in read(wide, factors=FACTORS, trusted="stocks").asset_names
    assert len(read(RETURNS.assign(all=RETURNS.mean(axis=1))).asset_names) == 12


def test_a_true_minus_99_among_its_like_is_no_code():
    values = np.arange(len(CLEAN)) / 2 - 108
    np.testing.assert_array_equal(read(CLEAN.assign(score=values)).x[:, 2], values)


def test_columns_are_kept_raw_and_the_choice_is_recorded(tmp_path):
    CLEAN.assign(spread=0.002, Borrow=CLEAN.index % 2).to_csv(tmp_path / "a.csv", index=False)
    source = PanelFile(path=tmp_path / "a.csv", returns="excess", exclude=["bm", "borrow", "mom1m"])
    panel = source.keeping(["bm", "borrow", "absent"]).load(0)
    assert set(panel.columns) == {"bm", "borrow", "spread", "total_ret"}
    np.testing.assert_array_equal(panel.columns["bm"], CLEAN["bm"])
    assert (panel.names, panel.choice.has_characteristics) == (("market_cap",), True)


def test_factors_may_lack_the_newest_months():
    panel, full = (panel_from_frame(CLEAN, factors=f) for f in (FACTORS[:28], FACTORS))
    assert np.isnan(panel.factors[:, 0]).tolist() == [False] * 15 + [True] * 3
    np.testing.assert_allclose((panel.ret - full.ret)[::12][-3:], [0, 1e-5, 2e-5], atol=1e-12)


@pytest.mark.parametrize(
    ("factors", "units"),
    [
        (FACTORS.assign(rf=1200 * FACTORS["rf"]), "yearly_percent"),
        (FACTORS.assign(mktrf=100 * FACTORS["mktrf"]), "decimal"),
    ],
)
def test_the_rate_may_have_units_of_its_own(factors, units):
    expected = panel_from_frame(CLEAN, factors=FACTORS)
    assert_same(panel_from_frame(CLEAN, factors=factors, rf_units=units), expected)


def test_long_and_daily_factor_files():
    expected = panel_from_frame(CLEAN, factors=FACTORS)
    long = FACTORS.melt("date", var_name="name", value_name="ret").assign(location="usa", n=30)
    assert_same(panel_from_frame(CLEAN, factors=long), expected)
    days = pd.DataFrame({"date": pd.bdate_range("1999-01-01", "2002-12-31")})
    month = days["date"] + pd.offsets.MonthEnd(0)
    growth = 1 + FACTORS.set_index("date").loc[month].reset_index(drop=True)
    daily = growth.pow(1 / month.map(month.value_counts()), axis=0) - 1
    assert_same(panel_from_frame(CLEAN, factors=days.join(daily)), expected)


def test_macro_files_as_fred_and_goyal_give_them(tmp_path):
    rows = [f"{m % 12 + 1}/1/{2000 + m // 12},{-99.99 if m == 3 else m}" for m in range(18)]
    fred = write(tmp_path / "fred.csv", "\n".join(["sasdate,output", "Transform:,5", *rows]))
    expected = np.where(np.arange(18) == 3, np.nan, np.arange(18))
    np.testing.assert_array_equal(read(CLEAN, macro=fred).macro[:, 0], expected)
    names = ["price", "d12", "e12", "b/m", "ntis", "tbl", "lty", "AAA", "BAA", "svar", "cay"]
    goyal = pd.DataFrame(2.0, FACTORS["date"].dt.strftime("%Y%m").rename("yyyymm"), names)
    with pd.ExcelWriter(tmp_path / "goyal.xlsx") as book:
        pd.DataFrame({"Name": names, "About": "A series"}).to_excel(book, sheet_name="ReadMe")
        goyal.to_excel(book, sheet_name="Monthly")
    assert len(read(CLEAN, macro=tmp_path / "goyal.xlsx").macro_names) == 8


def test_a_macro_series_can_be_excluded():
    assert read(CLEAN, macro=FACTORS, exclude=["RF", "bm"]).macro_names == ("mktrf",)


def test_the_files_of_components_are_read_like_the_panel(tmp_path):
    frame = CLEAN.assign(date=CLEAN["date"].dt.strftime("%Y|%m")).rename(columns={"bm": "prévu"})
    frame.to_csv(tmp_path / "a.csv", sep=";", decimal=",", na_rep="-999", encoding="cp1252")
    found = read_columns(tmp_path / "a.csv", ["prévu"], options=FileOptions(date_format="%Y|%m"))
    np.testing.assert_array_equal(found["prévu"], CLEAN["bm"])
    holdings = write(tmp_path / "held.csv", "Fund A\n\nTicker,Weight\nNA,60%\n007,40%")
    held = read_by_asset(holdings, ["weight"])
    assert held.to_dict("list") == {"asset": ["NA", "007"], "weight": [0.6, 0.4]}
