"""French's and Welch and Goyal's files, against values read from them by eye."""

import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

from premia.core.errors import DataError
from premia.data.french import French, Portfolios
from premia.data.options import SampleOptions
from premia.data.reading.french import sic_industries
from premia.data.reading.series import read_factors, read_macro
from premia.data.summary import Tally
from tests.data.samples import SHARED, assert_same, by_row, load, needs_shared, write

THREE = SHARED / "french" / "F-F_Research_Data_Factors.csv"
FACTORS = """Some words, with a comma.

    ,Mkt-RF,RF
    200001,   1.00,   0.10
    200002,  -2.00,   0.20

     Annual Factors: January-December
    ,Mkt-RF,RF
    2000,  12.00,   5.00

    Copyright"""
INDUSTRIES = """Made up.

    Average Value Weighted Returns -- Monthly
    ,Food ,Soda
    200001,   2.00, -99.99
    200002,  10.00,  -4.00

    Average Equal Weighted Returns -- Monthly
    ,Food ,Soda
    200001,   3.00, -99.99
    200002,   5.00,  -6.00

    Number of Firms in Portfolios
    ,Food ,Soda
    200001,   10,   0
    200002,   11,   2

    Average Firm Size
    ,Food ,Soda
    200001,   100.0, -99.99
    200002,   120.0,  50.0"""


@pytest.fixture
def industries(tmp_path):
    files = {"path": write(tmp_path / "industries.csv", INDUSTRIES)}
    return files | {"factors": write(tmp_path / "factors.csv", FACTORS)}


def test_portfolios_and_their_sizes_at_the_end_of_the_month(industries):
    panel = French(**industries).load(0)
    assert list(by_row(panel, panel.ret)) == [
        ("2000-01", "Food"),
        ("2000-02", "Food"),
        ("2000-02", "Soda"),
    ]
    np.testing.assert_allclose(panel.ret, [0.019, 0.098, -0.042])
    np.testing.assert_allclose(panel.market_cap, [11 * 120, 11 * 120 * 1.1, 2 * 50 * 0.96])
    assert French(**industries, weighting="equal").load(0).target[0] == pytest.approx(0.048)


def test_only_the_finest_of_overlapping_sorts_is_traded(industries):
    rows = "".join(f"\n20000{month},1,2,3,4,5,6,7,8,9" for month in (1, 2))
    header = ",<= 0,Lo 30,Med 40,Hi 30,Lo 20,Qnt 2,Qnt 3,Qnt 4,Hi 20"
    text = f"The firm\u2019s profits.\n\n  Value Weight Returns -- Monthly\n{header}{rows}"
    industries["path"].write_bytes(text.encode("cp1252"))
    panel = French(**industries).load(0)
    assert panel.asset_names.tolist() == ["Hi 20", "Lo 20", "Qnt 2", "Qnt 3", "Qnt 4"]


def test_a_download_is_fetched_once(industries, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, content in (("Two", INDUSTRIES), ("F-F_Research_Data_Factors", FACTORS)):
        with zipfile.ZipFile(tmp_path / f"{name}_CSV.zip", "w") as archive:
            archive.writestr(f"{name}.CSV", content)
    (tmp_path / "Page_CSV.zip").write_text("<html>Moved</html>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        keys = {"url": f"http://127.0.0.1:{server.server_port}", "download_dir": tmp_path / "kept"}
        try:
            assert_same(French(download="Two", **keys).load(0), French(**industries).load(0))
            for name in ("Absent", "Page"):
                with pytest.raises(DataError, match=f"Could not download .*{name}"):
                    French(download=name, **keys).load(0)
            (tmp_path / "Two_CSV.zip").unlink()
            assert French(download="Two", **keys).load(0).n_rows == 3
        finally:
            server.shutdown()
    assert len(list((tmp_path / "kept").iterdir())) == 2


def test_the_shipped_portfolios():
    panel = Portfolios().load(0)
    assert (panel.n_months, panel.n_rows) == (819, 819 * 30)
    assert panel.factor_names == ("mkt", "smb", "hml", "mom")
    assert by_row(panel, panel.target)["1949-01", "NoDur"] == pytest.approx(-0.0193 - 0.0009)
    assert panel.factors[0, 0] == pytest.approx(-0.0293)


@needs_shared
def test_the_shipped_portfolios_are_total_returns_like_the_library():
    library = French(path=SHARED / "french" / "49_Industry_Portfolios.csv", factors=THREE, end=2017)
    ours, theirs = (pd.Series(by_row(p, p.ret)) for p in (Portfolios().load(0), library.load(0)))
    gap = (ours.xs("Utils", level=1) - theirs.xs("Util", level=1)).dropna()
    assert len(gap) == 819
    assert abs(gap.mean()) < 2e-4  # RF averages 3e-3


@needs_shared
@pytest.mark.parametrize(
    ("file", "first", "last", "values"),
    [
        (THREE.name, "1926-07", "2025-09", {"mkt": 2.89, "smb": -2.55, "hml": -2.39, "rf": 0.22}),
        ("F-F_Research_Data_Factors_CSV.zip", "1926-07", "2025-09", {"mkt": 2.89, "rf": 0.22}),
        ("F-F_Research_Data_5_Factors_2x3.csv", "1963-07", "2026-02", {"rmw": 0.64, "cma": -1.15}),
        ("F-F_Momentum_Factor.csv", "1927-01", "2026-02", {"mom": 0.57}),
    ],
)
def test_factor_files(file, first, last, values):
    factors = read_factors(SampleOptions(factors=SHARED / "french" / file), Tally())
    months = np.arange(np.datetime64(first), np.datetime64(last) + 1)
    assert {len(series) for series in factors.series.values()} == {len(months)}
    assert 100 * factors.at(list(values), months)[0] == pytest.approx(list(values.values()))


@needs_shared
@pytest.mark.parametrize(
    ("file", "count", "agriculture"),
    [
        ("49_Industry_Portfolios.csv", 49, 2.36),
        ("48_Industry_Portfolios_resaved_by_excel.CSV", 48, 2.37),
    ],
)
def test_industry_files(file, count, agriculture):
    panel = French(path=SHARED / "french" / file, factors=THREE, end=2024).load(0)
    returns = by_row(panel, panel.ret)
    assert len(panel.asset_names) == count
    assert returns["1926-07", "Agric"] == pytest.approx((agriculture - 0.22) / 100)
    assert ("1926-07", "Soda") not in returns
    # A market cap at the month's end has moved with that month's return, not the next one's.
    table = pd.DataFrame({"asset": panel.asset, "cap": panel.market_cap, "ret": panel.ret})
    growth = table.groupby("asset")["cap"].pct_change()
    assert growth.corr(table["ret"], method="spearman") > 0.8


@needs_shared
@pytest.mark.parametrize("file", ["PredictorData2018.xlsx", "PredictorData2022_monthly.csv"])
@pytest.mark.filterwarnings("ignore:Cannot parse header or footer")
def test_welch_goyal(file):
    path = SHARED / "welch_goyal" / file
    macro = read_macro(SampleOptions(macro=path), Tally())
    if path.suffix == ".csv":
        raw = pd.read_csv(path, thousands=",")
    else:
        raw = pd.read_excel(path, engine="openpyxl")
    months = (
        pd.to_datetime(raw["yyyymm"].astype(str), format="%Y%m").to_numpy().astype("datetime64[M]")
    )
    expected = [np.log(raw["D12"] / raw["Index"]), np.log(raw["E12"] / raw["Index"]), raw["b/m"]]
    expected += [
        raw["ntis"],
        raw["tbl"],
        raw["lty"] - raw["tbl"],
        raw["BAA"] - raw["AAA"],
        raw["svar"],
    ]
    assert list(macro.series) == ["dp", "ep", "b/m", "ntis", "tbl", "tms", "dfy", "svar"]
    np.testing.assert_allclose(macro.at(list(macro.series), months).T, expected, atol=1e-12)


@needs_shared
def test_sic_codes_map_to_the_48_industries():
    codes = np.array([100, 2048, 2086, 6798, 9999, np.nan, 0])
    industries = sic_industries(codes, SHARED / "french" / "Siccodes48.txt")
    assert len(industries.categories) == 48
    assert list(industries[:5]) == ["Agric", "Agric", "Soda", "Fin", "Other"]
    assert industries[5:].isna().all()


def test_a_panel_takes_industries_from_sic_ranges(tmp_path):
    ranges = write(tmp_path / "codes.txt", "1 Farm Farming\n0100-0199 Crops\n2 Other The rest")
    path = write(
        tmp_path / "a.csv", "date,asset,next_ret,sic\n200001,A,0.1,0150\n200001,B,0.2,7372"
    )
    assert load(path).industry_names == ("1", "73")
    panel = load(path, industries=ranges)
    assert [panel.industry_names[code] for code in panel.industry] == ["Farm", "Other"]


@needs_shared
def test_the_real_stock_panel():
    path = SHARED / "us_stocks_1963_1993.parquet"
    panel = load(path, returns=None, factors=THREE)
    rf = pd.read_csv(THREE, skiprows=4, nrows=1000, index_col=0)["RF"] / 100
    wide = pd.read_parquet(path).pivot(index="date", columns="asset", values="ret")
    excess = wide.sub(rf[wide.index.year * 100 + wide.index.month].to_numpy(), axis=0)
    assert (panel.n_months, len(panel.asset_names), panel.n_rows) == (372, 1168, 272_374)
    expected = excess.shift(-1).to_numpy()[wide.notna()]
    np.testing.assert_allclose(panel.target, expected, atol=1e-15)
