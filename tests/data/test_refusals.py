"""Wrong or ambiguous input stops the run, naming the file, the column, a row and the remedy."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

from premia import api
from premia.core.errors import ConfigError, DataError
from premia.data.file import PanelFile
from premia.data.frame import panel_from_frame
from tests.data.samples import assert_same, clean_frame, factor_frame, load

CLEAN = clean_frame()
NOISE = np.random.default_rng(1).normal(0, 0.08, len(CLEAN))
DAILY = CLEAN.assign(date=pd.date_range("2000-01-20", periods=18).repeat(12), ret=NOISE / 5)
# These counts are months of the 1940s to Excel, and of the 2000s to Stata and SAS.
AMBIGUOUS = CLEAN.assign(date=(CLEAN["date"] - pd.Timestamp("1960-01-16")).dt.days + 12)
LONGER = clean_frame(months=40)
BONDS = CLEAN.assign(ret=0.3 + 4 * CLEAN["ret"])


def with_cell(column, value):
    frame = CLEAN.astype({column: object})
    frame.loc[30, column] = value  # line 32 of the file
    return frame


FAULTS = {
    "repeated row": (pd.concat([CLEAN, CLEAN[3:4]]), "'date', row 218", "row 5", "drop the"),
    "repeated day": (pd.concat([DAILY, DAILY[3:4]]), "'date', row 218", "row 5", "asset and day"),
    "daily percent": (DAILY.assign(ret=20 * NOISE), "'ret', row ", "data.units=percent"),
    "bonds in percent": (BONDS, "'ret', row ", "data.units=percent"),
    "calm percent": (LONGER.assign(ret=0.05 + LONGER["ret"]), "data.units=percent", "data.trusted"),
    "one asset in percent": (
        LONGER.assign(ret=LONGER["ret"].mask(LONGER["asset"] == 103, 0.6)),
        "asset 103",
        "one unit",
    ),
    "returns a rate apart": (CLEAN.assign(returns=CLEAN["ret"] + 0.01), "data.columns.ret"),
    "loss beyond all": (with_cell("ret", -1.3), "'ret', row 32", "-130%", "data.units=log"),
    "two returns": (CLEAN.assign(returns=NOISE), "ret, returns", "data.columns.ret"),
    "two sizes": (CLEAN.assign(me=np.exp(NOISE)), "market_cap, me", "data.columns.market_cap"),
    "two identifiers": (
        CLEAN.assign(ticker=CLEAN.index * 13 // 12 % 12 * 7, asset=CLEAN["asset"] * 3),
        "asset, ticker",
        "data.columns.asset",
    ),
    "two dates": (
        CLEAN.assign(eom=CLEAN["date"] + pd.offsets.MonthEnd()),
        "date, eom",
        "data.columns.date",
    ),
    "quarterly": (CLEAN[CLEAN["date"].dt.month % 3 == 0], "'date', row 13", "monthly data"),
    "percent": (CLEAN.assign(ret=100 * CLEAN["ret"]), "'ret', row ", "data.units=percent"),
    "gross": (CLEAN.assign(ret=1 + CLEAN["ret"]), "'ret', row ", "gross"),
    "impossible loss": (with_cell("ret", -7.5), "'ret', row 32", "-750%"),
    "counts of days": (AMBIGUOUS, "'date', row 2", "ambiguous", "data.date_format"),
    "no date": (with_cell("date", "soon"), "'date', row 32", "soon"),
    "empty date": (with_cell("date", None), "'date', row 32", "missing"),
    "empty asset": (with_cell("asset", None), "'asset', row 32", "missing"),
    "text in returns": (with_cell("ret", "big"), "'ret', row 32", "'big'", "empty the cell"),
    "text in a characteristic": (with_cell("bm", "see note"), "'bm', row 32", "data.exclude"),
    "stray decimal comma": (with_cell("bm", "0,5"), "'bm', row 32", "decimal mark"),
    "next_ret not led": (CLEAN.assign(next_ret=CLEAN["ret"]), "'next_ret', row 2", "copies"),
    "no returns": (CLEAN.drop(columns="ret"), "data.columns.ret", "market_cap"),
    "no assets": (CLEAN.drop(columns="asset"), "data.columns.asset", "data.layout"),
    "row numbers as assets": (
        CLEAN.rename(columns={"ret": "next_ret"}).assign(asset=CLEAN.index),
        "data.columns.asset",
    ),
    "one month": (CLEAN[:12], "too short"),
    "no rows": (CLEAN[:0], "no rows"),
    "two of a name": (pd.concat([CLEAN, CLEAN["bm"]], axis=1), "'bm'", "Rename"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_named(fault, tmp_path):
    frame, *phrases = FAULTS[fault]
    frame.to_csv(tmp_path / "mine.csv", index=False)
    with pytest.raises(DataError) as caught:
        load(tmp_path / "mine.csv")
    assert [p for p in ["mine.csv", *phrases] if p not in str(caught.value)] == [], caught.value
    with pytest.raises(DataError, match="the DataFrame"):
        panel_from_frame(frame, returns="excess")


@pytest.mark.parametrize(
    ("frame", "keys"),
    [
        (AMBIGUOUS, {"date_format": "%td"}),
        (FAULTS["two returns"][0], {"columns": {"ret": "ret"}}),
        (
            FAULTS["two identifiers"][0].assign(asset=CLEAN["asset"]),
            {"columns": {"asset": "asset"}},
        ),
        (CLEAN.assign(ret=np.log1p(CLEAN["ret"])), {"units": "log"}),
        (CLEAN.assign(date=CLEAN["date"].dt.strftime("%b-%y")), {"date_format": "%b-%y"}),
        (FAULTS["percent"][0], {"units": "percent"}),
    ],
)
def test_the_remedies_work(frame, keys):
    expected = panel_from_frame(CLEAN, returns="excess")
    assert_same(panel_from_frame(frame, returns="excess", **keys), expected)


def test_high_returns_can_be_vouched_for():
    frame = FAULTS["calm percent"][0]
    panel = panel_from_frame(frame, returns="excess", trusted="ret")
    np.testing.assert_array_equal(panel.ret, frame["ret"])
    assert "ret" not in panel.names


def test_decimals_called_percent():
    with pytest.raises(DataError, match="decimals already"):
        panel_from_frame(CLEAN, returns="excess", units="percent")


@pytest.mark.parametrize(
    "name",
    ["a.csv", "a.zip", "a.csv.gz", "a.parquet", "a.dta", "a.xlsx", "a.feather", "a.sas7bdat"],
)
@pytest.mark.parametrize("content", [b"", b"\x93\xff\x00junk" * 40])
def test_damaged_files(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=name):
        load(tmp_path / name)


def test_a_row_with_a_field_too_many(tmp_path):
    lines = CLEAN.assign(name="Acme").to_csv(index=False).splitlines()
    lines[9] = lines[9].replace("Acme", "Acme, Inc")
    (tmp_path / "a.csv").write_text("\n".join(lines))
    with pytest.raises(DataError, match="row 10, has 7 fields"):
        load(tmp_path / "a.csv")


def test_a_fault_in_a_folder_names_its_file(tmp_path):
    CLEAN[:24].to_csv(tmp_path / "a.csv", index=False)
    with_cell("ret", "big")[24:].to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(DataError, match=r"b\.csv, column 'ret', row 8"):
        load(tmp_path)


def test_a_file_cut_off_within_a_row(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN.to_csv(index=False) + "2001-07-31,101,0.0")
    with pytest.raises(DataError, match="row 218, has 3 fields"):
        load(tmp_path / "a.csv")


def test_total_or_excess_must_be_known(tmp_path):
    CLEAN.to_csv(tmp_path / "a.csv")
    with pytest.raises(ConfigError, match=r"data\.factors.*data\.returns"):
        PanelFile(path=tmp_path / "a.csv")
    frame = CLEAN.rename(columns={"ret": "ret_excess"})
    with pytest.raises(ConfigError, match="named like an excess return"):
        panel_from_frame(frame, columns={"ret": "ret_excess"}, factors=factor_frame())


@pytest.mark.parametrize(
    ("key", "frame", "message"),
    [
        ("factors", factor_frame(20), r"does not cover.*'mkt'.*2000-09.*data\.end"),
        ("factors", factor_frame().drop(index=15), "does not cover.*2000-04"),
        ("factors", factor_frame().drop(columns="rf"), "RF"),
        ("factors", factor_frame().assign(rf=0.012), "yearly rate.*rf_units"),
        ("factors", factor_frame().assign(mktrf=2.5), "looks like a decimal.*rf_units"),
        ("factors", factor_frame().drop(columns="mktrf"), r"data\.factor_units"),
        ("factors", factor_frame().assign(smb=2.5), "mixes scales"),
        ("factors", pd.concat([factor_frame()] * 2), "duplicate month"),
        ("macro", factor_frame(10), "does not cover"),
    ],
)
def test_monthly_series_must_fit_the_sample(key, frame, message):
    with pytest.raises(DataError, match=message):
        panel_from_frame(CLEAN, **{"factors": factor_frame(), key: frame})


def test_a_second_factor_file_may_start_late_but_not_end_early():
    three = factor_frame()
    five = three[15:].assign(rmw=0.01)
    panel = panel_from_frame(CLEAN, factors=[five, three])
    assert_same(panel, panel_from_frame(CLEAN, factors=three), but=["factors", "factor_names"])
    assert np.isnan(panel.factors).sum(axis=0).tolist() == [0, 2]
    for factors in ([five[:5], three], [five.drop(index=20)]):
        with pytest.raises(DataError, match="does not cover"):
            panel_from_frame(CLEAN, factors=factors)


def test_returns_that_are_a_month_off():
    frame, factors = clean_frame(months=60), factor_frame()
    frame["ret"] += frame[["date"]].merge(factors, how="left")["mktrf"]
    assert panel_from_frame(frame, factors=factors).n_months == 60
    with pytest.raises(DataError, match=r"'ret'.*a month off.*month before"):
        panel_from_frame(frame, factors=factors, columns={"next_ret": "ret"})
    with pytest.raises(DataError, match="month after"):
        panel_from_frame(frame.assign(date=frame["date"] - pd.offsets.MonthEnd()), factors=factors)


def test_too_short_a_history(tmp_path):
    CLEAN.to_csv(tmp_path / "a.csv")
    with pytest.raises(DataError, match=r"a\.csv.*too short.*split\.train"):
        api.run(PanelFile(path=tmp_path / "a.csv", returns="excess"))


def test_a_panel_too_large_for_memory(tmp_path, monkeypatch):
    CLEAN.to_csv(tmp_path / "a.csv")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10_000))
    with pytest.raises(DataError, match=r"a\.csv, with 216 rows.*memory.*data\.characteristics"):
        load(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "keys",
    [{"start": "2000-13"}, {"start": 2001, "end": 2000}, {"colums": {}}, {"date_format": "%Y%Q"}],
)
def test_bad_keys(keys):
    with pytest.raises(ConfigError, match="data"):
        panel_from_frame(CLEAN, returns="excess", **keys)


@pytest.mark.parametrize(
    ("column", "values", "remedy"),
    [("sector", [10, 15, 20], r"neutral=\[industry\]"), ("country", ["DE", "FR", "IT"], "0 and 1")],
)
def test_labels_are_not_handed_to_components_as_amounts(column, values, remedy):
    frame = CLEAN.assign(**{column: np.resize(values, len(CLEAN))})
    with pytest.raises(ConfigError, match=remedy):
        panel_from_frame(frame, returns="excess", keep=[column])
