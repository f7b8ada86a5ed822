"""Files as people save them give the panel of a clean file."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from premia.data.frame import panel_from_frame
from premia.data.tables import table, text
from tests.data.samples import assert_same, by_row, clean_frame, factor_frame, load, write

CLEAN = clean_frame()
CSV = CLEAN.to_csv(index=False)


@pytest.fixture(scope="module")
def expected():
    return panel_from_frame(CLEAN, returns="excess")


def dated(form, shift=None):
    dates = CLEAN["date"] if shift is None else shift.rollback
    dates = dates if shift is None else CLEAN["date"].map(dates)
    return CLEAN.assign(date=dates.dt.strftime(form)).to_csv(index=False)


def with_rows(csv, position, *rows):
    lines = csv.splitlines()
    return "\n".join([*lines[:position], *rows, *lines[position:]])


SHUFFLED = CLEAN.sample(frac=1, random_state=0)
GROUPED = CLEAN.assign(market_cap=CLEAN["market_cap"].map("{:,}".format))
TEXTS = {
    "clean": CSV,
    "month start": dated("%Y-%m-01"),
    "last trading day": dated("%Y-%m-%d", pd.offsets.BDay()),
    **{form: dated(form) for form in ("%Y%m", "%Y%m%d", "%Y-%m", "%Ym%m", "%Y%m.0", "%d%b%Y")},
    **{form: dated(form) for form in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%B %d, %Y", "%b %Y")},
    "late in a time zone": dated("%Y-%m-%dT23:30:00-05:00"),
    "row order": SHUFFLED.to_csv(index=False),
    "padded headers": CLEAN.rename(columns=lambda name: f" {name} ").to_csv(index=False),
    "upper-case roles": CSV.replace("date,asset,ret", "DATE,Asset,RET"),
    "byte-order mark": "\ufeff" + CSV,
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "semicolons": CLEAN.to_csv(index=False, sep=";"),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "thousands": GROUPED.to_csv(index=False),
    "European thousands": GROUPED.to_csv(index=False, sep=";").translate({44: ".", 46: ","}),
    "percent signs": CLEAN.assign(ret=CLEAN["ret"].map("{:.3%}".format)).to_csv(index=False),
    "blank rows": with_rows(CSV, 5, "", ",,,,", "   ") + "\n\n,,,,\n",
    "title": "Monthly returns, final\nSource,CRSP\n\n" + CSV,
    "padded title": "Monthly returns,,,,\n,,,,\n" + CSV,
    "pandas index": SHUFFLED.to_csv(),
    "pandas index twice": SHUFFLED.reset_index(names="Unnamed: 0").to_csv(),
    "R row names": CLEAN.set_axis(CLEAN.index + 1).to_csv(na_rep="NA", quoting=1),
    "R row names without a heading": CLEAN.to_csv(index_label=False),
    "R row names read back": SHUFFLED.reset_index(names="X").to_csv(index=False),
    "constant and empty columns": CLEAN.assign(one=1.5, none=np.nan).to_csv(index=False),
    "text column": CLEAN.assign(name='Smith, "Jones"\n& Co').to_csv(index=False),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "spaces after commas": CSV.replace(",", ", "),
    "trailing commas": CSV.replace("\n", ",\n"),
    "descriptions": with_rows(CSV, 1, "Month end,Identifier,Return,Size,Book to market"),
    "units": with_rows(CSV, 1, ",,decimal,USD m,"),
    "groups": "Keys,,Data,,\n" + CSV,
    "total and remark": CSV + "Total,,1.5,,\n\nSource: made up\n",
    "typographic minus": CSV.replace(",-", ",\u2212"),
    "currency": CLEAN.assign(market_cap=CLEAN["market_cap"].map("${:,}".format)).to_csv(
        index=False
    ),
    "brackets": CLEAN.assign(ret=CLEAN["ret"].map(lambda r: f"({-r})" if r < 0 else r)).to_csv(
        index=False
    ),
    "error cells": CLEAN.to_csv(index=False, na_rep="#N/A N/A"),
    "code for missing": CLEAN.to_csv(index=False, na_rep="-99.99"),
    "stray quote": CLEAN.assign(name="x").to_csv(index=False).replace(",x", ',5" disk', 1),
    **{form: dated(form) for form in ("01/%m/%Y", "%m/01/%Y", "%b-%y", "%m/%d/%y")},
    "local midnight in UTC": CLEAN.assign(
        date=(CLEAN["date"] - pd.offsets.MonthBegin()).dt.tz_localize("CET").dt.tz_convert("UTC")
    ).to_csv(index=False),
    "Stata's months": CLEAN.assign(date=480 + CLEAN.index // 12).to_csv(index=False),
    "Excel's days": CLEAN.assign(date=(CLEAN["date"] - pd.Timestamp("1899-12-30")).dt.days).to_csv(
        index=False
    ),
    "year and month": CLEAN.assign(year=CLEAN["date"].dt.year, month=CLEAN["date"].dt.month)
    .drop(columns="date")
    .to_csv(index=False),
    "date under another name": CSV.replace("date,", "Datum,"),
}


@pytest.mark.parametrize("variant", TEXTS)
def test_text_variants(variant, expected, tmp_path):
    (tmp_path / "panel.csv").write_bytes(TEXTS[variant].encode())
    assert_same(load(tmp_path / "panel.csv"), expected)


def zipped(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("panel.csv", frame.to_csv(index=False))
        archive.writestr("__MACOSX/._panel.csv", "")


def workbook(frame, path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame(["Notes"]).to_excel(book, sheet_name="About", header=False, index=False)
        frame.to_excel(book, sheet_name="Panel", startrow=2, startcol=1, index=False)


def file_for_each_asset(frame, folder):
    folder.mkdir()
    (folder / "README.txt").write_text("Made up.")
    for asset, rows in frame.groupby("asset"):
        rows.drop(columns="asset").to_csv(folder / f"{asset}.csv", index=False)


WRITERS = {
    "a.zip": zipped,
    "a.csv.gz": lambda frame, path: path.write_bytes(gzip.compress(CSV.encode())),
    "a.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=50),
    "index.parquet": lambda frame, path: frame.set_index(["date", "asset"]).to_parquet(path),
    "periods.parquet": lambda f, path: f.assign(date=f["date"].dt.to_period("M")).to_parquet(path),
    "zone.parquet": lambda f, path: f.assign(
        date=(f["date"] - pd.offsets.MonthBegin()).dt.tz_localize("Asia/Tokyo")
    ).to_parquet(path),
    "types.parquet": lambda f, path: f.astype({"asset": "category", "bm": "Float64"}).to_parquet(
        path
    ),
    "a.dta": lambda frame, path: frame.to_stata(path, convert_dates={"date": "tm"}),
    "a.xlsx": workbook,
    "a.feather": lambda frame, path: frame.to_feather(path),
    "a.sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "a.xpt": lambda frame, path: pyreadstat.write_xport(frame, path),
    "years": lambda f, path: f.assign(year=f["date"].dt.year).to_parquet(
        path, partition_cols=["year"]
    ),
    "partitions": lambda frame, path: frame.to_parquet(path, partition_cols=["asset"]),
    "files": file_for_each_asset,
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(name, expected, tmp_path):
    WRITERS[name](SHUFFLED, tmp_path / name)
    assert_same(load(tmp_path / name), expected)


def test_the_clean_panel_holds_the_file(expected):
    assert expected.names == ("market_cap", "bm")
    np.testing.assert_array_equal(expected.x, CLEAN[["market_cap", "bm"]].to_numpy(np.float32))
    np.testing.assert_array_equal(expected.target, CLEAN.groupby("asset")["ret"].shift(-1))
    np.testing.assert_array_equal(expected.market_cap, CLEAN["market_cap"])


def test_batches_join_up(expected, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 500)
    monkeypatch.setattr(table, "BATCH_ROWS", 7)
    frame = SHUFFLED.assign(name="two\nlines")
    (tmp_path / "a.csv").write_text(frame.to_csv(index=False) + "  \n")
    assert_same(load(tmp_path / "a.csv"), expected)
    assert_same(panel_from_frame(frame, returns="excess"), expected)


@pytest.mark.parametrize(
    ("encoding", "name", "stated"),
    [
        *((encoding, "liquidité", None) for encoding in ("utf-16", "utf-16-le", "cp1252")),
        ("gbk", "账面市值比", None),
        ("cp1250", "płynność", "cp1250"),
        ("utf-8", "płynność", "cp1250"),  # the setting is for another of the run's files
    ],
)
def test_encodings(encoding, name, stated, expected, tmp_path):
    CLEAN.rename(columns={"bm": name}).to_csv(tmp_path / "a.txt", sep="\t", encoding=encoding)
    macro = factor_frame().rename(columns={"mktrf": name})
    macro.to_csv(tmp_path / "macro.csv", index=False, encoding=encoding)
    panel = load(tmp_path / "a.txt", encoding=stated, macro=tmp_path / "macro.csv")
    assert panel.names[1] == panel.macro_names[0] == name
    assert_same(panel, expected, but=["names", "macro", "macro_names"])


def test_a_label_typed_another_way_is_the_same():
    frame = CLEAN.assign(asset="T" + CLEAN["asset"].astype(str), sector=["Oil", "Food"] * 108)
    typed = frame.copy()
    typed.loc[[20, 22], "sector"], typed.loc[30, "asset"] = "OIL.", "t107"
    assert_same(*(panel_from_frame(rows, returns="excess") for rows in (typed, frame)))


def test_frames_of_polars(expected):
    factors = factor_frame()
    with_factors = panel_from_frame(CLEAN, factors=factors)
    frame = pl.from_pandas(SHUFFLED)
    assert_same(panel_from_frame(frame, factors=pl.from_pandas(factors)), with_factors)
    assert_same(panel_from_frame(frame.lazy(), returns="excess"), expected)


def test_pandas_kinds_of_column():
    values = np.random.default_rng(0).normal(size=len(CLEAN))
    frame = CLEAN.assign(
        binned=pd.qcut(values, 4),
        graded=pd.qcut(values, 2, labels=["low", "high"]),
        sparse=pd.arrays.SparseArray(values.clip(0), fill_value=0),
        mixed=[str(v) if v > 0 else v for v in values],
        sector=values,
    )
    panel = panel_from_frame(frame, returns="excess")
    assert (panel.names[2:], panel.industry) == (tuple(frame.columns[5:]), None)
    quartile = pd.qcut(values, 4, labels=False)
    expected = np.column_stack([quartile, quartile // 2, values.clip(0), values, values])
    np.testing.assert_allclose(panel.x[:, 2:], expected, rtol=1e-6)


def test_stata_labels_name_categories_and_leave_numbers(tmp_path):
    frame = CLEAN.assign(rating=1 + CLEAN.index % 5, exchange=1 + CLEAN.index % 2)
    labels = {"rating": {1: "best"}, "exchange": {1: "AMEX", 2: "NYSE"}}
    frame.to_stata(tmp_path / "a.dta", value_labels=labels, write_index=False)
    panel = load(tmp_path / "a.dta")
    np.testing.assert_array_equal(panel.x[:, 2], frame["rating"])
    np.testing.assert_array_equal(panel.nyse, frame["exchange"] == 2)


def test_identifiers_stay_as_written(tmp_path):
    path = write(
        tmp_path / "a.csv",
        """date,asset,ret
        200001,NA,0.01
        200001,007,0.02
        200001,7,0.03
        200002,NA,0.04
        200002,007,0.05
        200002,7,0.06""",
    )
    panel = load(path).month(0)
    assert by_row(panel, panel.target) == {
        ("2000-01", "007"): 0.05,
        ("2000-01", "7"): 0.06,
        ("2000-01", "NA"): 0.04,
    }


def test_the_target_is_of_the_next_calendar_month_less_its_own_rf(tmp_path):
    path = write(
        tmp_path / "a.csv",
        """date,asset,ret
        2000-01-31,A,1.0
        2000-02-29,A,2.0
        2000-04-28,A,4.0
        2000-03-31,B,-3.0
        2000-04-28,B,5.0""",
    )
    rates = write(tmp_path / "rf.csv", "date,RF\n200001,0.1\n200002,0.2\n200003,0.3\n200004,0.4")
    panel = load(path, returns=None, units="percent", factors=rates, factor_units="percent")
    assert np.diff(panel.offsets).tolist() == [1, 1, 1, 2]  # months with one stock are kept
    np.testing.assert_allclose(panel.target, [0.018, np.nan, 0.046, np.nan, np.nan])
    np.testing.assert_allclose(panel.ret, [0.009, 0.018, -0.033, 0.036, 0.046])


def test_next_ret_is_the_target_and_factors_belong_to_its_month():
    factors = factor_frame().set_index("date")
    frame = CLEAN.rename(columns={"ret": "next_ret"})
    panel = panel_from_frame(frame, factors=factors)
    earned = factors.loc[frame["date"] + pd.offsets.MonthEnd()]
    np.testing.assert_allclose(panel.target, frame["next_ret"] - earned["rf"].to_numpy())
    np.testing.assert_array_equal(panel.factors[panel.month_of_row, 0], earned["mktrf"])
    excess = panel_from_frame(frame, factors=factors, returns="excess")
    np.testing.assert_array_equal(excess.target, frame["next_ret"])


def test_only_characteristics_become_predictors():
    rng = np.random.default_rng(0)
    predictors = ["mom12m", "ret_12_1", "ret_1_0", "retvol", "maxret", "x", "age", "ret_lag1"]
    others = ["retx", "ret_tot", "dlret", "ret_exc_lead1m", "fwd_ret_12m", "next_month_return"]
    others += ["f_ret", "ret_t+1", "permno", "gvkey", "siccd", "shrcd", "year", "fyear", "Quarter"]
    frame = CLEAN.assign(**{name: rng.normal(size=len(CLEAN)) for name in predictors + others})
    frame = frame.assign(
        next_ret=CLEAN.groupby("asset")["ret"].shift(-1),
        firm=CLEAN["asset"] * 70,
        obs=np.arange(len(CLEAN)),
        trend=CLEAN["date"].dt.month,
    )
    panel = panel_from_frame(frame, returns="excess")
    assert panel.names == ("market_cap", "bm", *predictors)
    assert set(panel.summary.roles) == set(frame.columns)
    assert panel.summary.roles["firm"] == "not used: an identifier"
    np.testing.assert_array_equal(panel.x[:, 2:], frame[predictors].to_numpy(np.float32))


def test_columns_can_be_named_chosen_and_cut_to_dates():
    frame = CLEAN.set_axis(["When", "Who", "R", "Worth", "bm"], axis=1)
    frame = frame.assign(noise=np.sin(frame.index), venue=np.tile(["NYSE", "NASDAQ", "N"], 72))
    before = frame.copy()
    roles = {"date": "when", "asset": "who", "ret": "r", "market_cap": "worth", "exchange": "venue"}
    keys = {"returns": "excess", "columns": roles, "start": 200003, "end": 2000}
    expected = panel_from_frame(CLEAN.query("'2000-03' <= date < '2001'"), returns="excess")
    for choice in ({"exclude": "NOISE"}, {"characteristics": ["worth", "BM"]}):
        panel = panel_from_frame(frame, **keys, **choice)
        assert_same(panel, expected, but=["nyse"])
        assert panel.nyse[:3].tolist() == [True, False, True]
    pd.testing.assert_frame_equal(frame, before)


def test_wide_returns_and_prices_equal_the_long_table(tmp_path):
    wide = CLEAN.pivot(index="date", columns="asset", values="ret").rename_axis(index=None)
    prices = (1 + wide).cumprod()
    prices.loc[pd.Timestamp("1999-12-31")] = 1.0
    prices.iloc[4, 0] = wide.iloc[4:6, 0] = np.nan  # one missing price costs two returns
    long = wide.stack().dropna().rename_axis(["date", "asset"]).to_frame("ret")
    expected = panel_from_frame(long, returns="excess")
    wide.assign(Year=wide.index.year, remark="checked").to_csv(tmp_path / "returns.csv")
    prices.to_csv(tmp_path / "prices.csv")
    assert_same(load(tmp_path / "returns.csv", layout="wide_returns"), expected)
    assert_same(load(tmp_path / "prices.csv", layout="wide_prices"), expected, but=["price"])


def test_macro_series_are_joined_by_month():
    macro = pd.DataFrame({"date": factor_frame()["date"], "year": 1, "spread": np.arange(400.0)})
    frame = CLEAN.assign(calendar=CLEAN["date"].dt.month)
    keys = {"macro": macro, "macro_lag": 2, "macro_columns": "calendar"}
    panel = panel_from_frame(frame, returns="excess", **keys)
    assert (panel.macro_names, panel.names) == (("spread", "calendar"), ("market_cap", "bm"))
    assert panel.macro[:2].tolist() == [[10, 1], [11, 2]]  # 2000-01 knows the value of 1999-11


def test_codes_for_missing_returns_are_counted():
    frame = CLEAN.copy()
    frame.loc[[20, 21], "ret"] = -99, -66
    panel = panel_from_frame(frame, returns="excess")
    assert np.isnan(panel.target[[8, 9]]).all()
    assert panel.summary.counts["codes such as -99.99 in ret read as missing"] == 2


def test_a_folders_tables_exclude_the_results_of_earlier_runs(tmp_path):
    CLEAN.to_csv(tmp_path / "panel.csv", index=False)
    for folder, mark in {"outputs/runs/0": "run.json", "paper": ".premia-files.json"}.items():
        (tmp_path / folder / "tables").mkdir(parents=True)
        (tmp_path / folder / mark).write_text("{}")
        CLEAN.assign(asset=CLEAN["asset"] + 100).to_csv(tmp_path / folder / "tables" / "a.csv")
    assert_same(load(tmp_path), load(tmp_path / "panel.csv"))
