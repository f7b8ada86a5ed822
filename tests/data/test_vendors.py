"""Vendors' layouts, on literal rows whose dates and targets were worked out by hand."""

import numpy as np
import pandas as pd
import pytest

from premia import api
from premia.data.crsp import Crsp, Gkx, Osap
from premia.data.derived import chosen_signals
from premia.data.file import PanelFile
from premia.data.french import Portfolios
from premia.data.jkp import Jkp
from tests.data.samples import by_row, clean_frame, factor_frame, load, write

NAN = float("nan")
FACTORS = """,Mkt-RF,RF
    200001,1.00,0.10
    200002,-2.00,0.20
    200003,3.00,0.30"""
# 1 moves to the NYSE; 2 delists with a return and 3 without; 4 is a fund; 5 leaves the exchanges.
LEGACY = """PERMNO,date,SHRCD,EXCHCD,SICCD,DLSTCD,DLRET,PRC,RET,SHROUT
    1,20000131,10,3,2834,,,10,C,1000
    1,20000229,10,1,2834,,,-11,0.10,1000
    1,20000229,10,1,2834,,,-11,0.10,1000
    1,20000331,10,1,2834,100,A,12,0.05,1000
    2,20000131,11,1,7372,,,20,0.01,2000
    2,20000229,11,1,7372,233,-0.5,16,-0.20,2000
    3,20000131,11,2,7372,,,5,0.02,400
    3,20000229,11,2,7372,552,S,,-66,400
    4,20000131,73,1,6726,,,30,0.03,100
    4,20000229,73,1,6726,,,31,0.04,100
    5,20000131,10,3,Z,,,2,0.03,100
    5,20000229,10,0,Z,,,1,-0.50,100"""


def close(values):
    return pytest.approx(values, nan_ok=True)


@pytest.fixture
def files(tmp_path):
    return {
        "crsp": write(tmp_path / "crsp.csv", LEGACY),
        "factors": write(tmp_path / "factors.csv", FACTORS),
    }


def test_legacy_crsp(files):
    panel = Crsp(path=files["crsp"], factors=files["factors"]).load(0)
    assert by_row(panel, panel.target) == close(
        {
            ("2000-01", 1): 0.10 - 0.002,
            ("2000-01", 2): 0.8 * 0.5 - 1 - 0.002,
            ("2000-01", 3): -0.3 - 0.002,
            ("2000-01", 5): -0.5 - 0.002,
            ("2000-02", 1): 0.05 - 0.003,
            ("2000-03", 1): NAN,
        }
    )
    assert panel.market_cap.tolist() == [10, 40, 2, 0.2, 11, 12]
    assert panel.price.tolist() == [10, 20, 5, 2, 11, 12]
    assert panel.nyse.tolist() == [False, True, False, False, True, True]
    assert (panel.industry_names, panel.industry.tolist()) == (("28", "73"), [0, 1, 1, -1, 0, 0])
    assert sum(n for what, n in panel.summary.counts.items() if "dropped" in what) == 12 - 6


def test_ciz_crsp_already_holds_delisting(files, tmp_path):
    path = write(
        tmp_path / "ciz.csv",
        """PERMNO,MthCalDt,MthRet,MthCap,PrimaryExch,SICCD,SecuritySubType,DLRET
        1,2000-01-31,0.01,10000,N,2834,COM,
        1,2000-02-29,-0.60,,N,2834,COM,-0.5
        2,2000-01-31,0.02,30000,Q,7372,COM,
        2,2000-02-29,0.03,31000,Q,7372,COM,
        3,2000-01-31,0.02,30000,N,6726,ETF,""",
    )
    panel = Crsp(path=path, factors=files["factors"]).load(0)
    assert by_row(panel, panel.target) == close(
        {("2000-01", 1): -0.602, ("2000-01", 2): 0.028, ("2000-02", 2): NAN}
    )
    assert (panel.market_cap.tolist(), panel.nyse.tolist()) == ([10, 30, 31], [True, False, False])


def test_ciz_delisting_without_a_payoff(files, tmp_path):
    path = write(
        tmp_path / "ciz.csv",
        """PERMNO,MthCalDt,MthRet,MthCap,MthDelFlg
        1,2000-01-31,0.01,10000,N
        1,2000-02-29,-0.10,9000,M
        2,2000-01-31,0.02,30000,N
        2,2000-02-29,0.03,31000,N""",
    )
    panel = Crsp(path=path, factors=files["factors"]).load(0)
    assert by_row(panel, panel.target) == close(
        {("2000-01", 1): 0.9 * 0.7 - 1 - 0.002, ("2000-01", 2): 0.028, ("2000-02", 2): NAN}
    )


def test_tidy_finance_counts_shares_singly_and_may_start_before_the_factors(files, tmp_path):
    path = write(
        tmp_path / "tidy.csv",
        """permno,date,ret,shrout,prc,primaryexch,mktcap
        1,1999-11-01,0.02,2000000,8,N,16
        1,1999-12-01,0.03,2000000,9,N,18
        1,2000-01-01,0.01,2000000,10,N,20
        1,2000-02-01,0.10,2000000,11,N,22""",
    )
    panel = Crsp(path=path, factors=files["factors"]).load(0)
    assert (panel.market_cap.tolist(), panel.nyse.tolist()) == ([18, 20, 22], [True] * 3)


def test_a_vendors_bookkeeping_is_no_predictor_in_a_users_file(tmp_path):
    frame, rng = clean_frame(), np.random.default_rng(0)
    for name in ("CFACPR", "adjfct", "DLAMT", "HEXCD", "prc_adj", "ALTPRC", "ret_exc_wins"):
        frame[name] = rng.lognormal(size=len(frame))
    frame["last_seen"] = 20010131 + 10_000 * (frame["asset"] % 5)
    frame["ret_adj"] = frame["ret"].mask(frame.index == 20, -0.3)
    frame.to_csv(tmp_path / "a.csv", index=False)
    panel = load(tmp_path / "a.csv")
    assert (panel.names, panel.target[8]) == (("market_cap", "bm"), -0.3)


def test_crsps_counts_give_size_and_dollars_in_a_users_file(tmp_path):
    text = "permno,date,ret,prc,shrout,vol\n1,200001,0.1,-10,2000,21\n1,200002,0.1,11,2000,42"
    panel = load(write(tmp_path / "a.csv", text))
    assert (panel.names, panel.market_cap.tolist()) == ((), [20, 22])
    assert panel.columns["dollar_volume"].tolist() == [1000, 2200]


def test_gkx_rows_are_already_lagged(files, tmp_path):
    path = write(
        tmp_path / "datashare.csv",
        """permno,DATE,mvel1,bm,RET,prc,sic2
        1,20000229,10000,0.5,0.10,11,28
        2,20000229,40000,0.7,-0.20,16,73
        9,20000229,50000,0.9,0.30,50,73
        1,20000331,11000,0.6,0.05,12,28
        2,20000331,32000,0.8,,,73""",
    )
    macro = write(tmp_path / "macro.csv", "yyyymm,tbl\n200001,1\n200002,2\n200003,3")
    panel = Gkx(path=path, macro=macro, **files).load(0)
    assert by_row(panel, panel.target) == close(
        {("2000-01", 1): 0.098, ("2000-01", 2): -0.602, ("2000-02", 1): 0.047}
    )
    assert panel.names == ("mvel1", "bm")
    assert panel.x[:, 1].tolist() == close([0.5, 0.7, 0.6])
    assert (panel.market_cap.tolist(), panel.price.tolist()) == ([10, 40, 11], [10, 20, 11])
    assert panel.nyse.tolist() == [False, True, True]
    assert panel.macro[:, 0].tolist() == [1, 2]
    assert panel.factors[:, 0].tolist() == close([-0.02, 0.03])
    assert panel.industry_names == ("28", "73")


def test_osap_rows_go_with_the_next_return(files, tmp_path):
    path = write(
        tmp_path / "signed.csv",
        """permno,yyyymm,BM,IdioVol3F
        1,200001,0.5,NA
        2,200001,0.7,-0.02
        4,200001,0.1,-0.03
        5,200001,NA,-0.04
        1,200002,0.6,-0.01
        2,200002,0.8,-0.01""",
    )
    panel = Osap(path=path, **files).load(0)
    assert by_row(panel, panel.target) == close(
        {
            ("2000-01", 1): 0.098,
            ("2000-01", 2): -0.602,
            ("2000-01", 5): -0.502,
            ("2000-02", 1): 0.047,
        }
    )
    assert (panel.names, panel.ivol) == (("BM", "IdioVol3F", "Price", "Size", "STreversal"), None)
    assert panel.x[1, 2:].tolist() == close([-np.log(20), -np.log(40), -0.009])
    assert np.isnan(Osap(path=path, end="2000-02", **files).load(0).target[-1])


def test_jkp_target_is_excess_and_never_a_predictor(files, tmp_path):
    path = write(
        tmp_path / "usa.csv",
        """id,eom,excntry,obs_main,me,market_equity,ff49,ret,ret_exc,ret_exc_lead1m,ret_12_1
        1,2000-01-31,USA,1,10,10,13,0.011,0.01,0.098,0.3
        1,2000-01-31,USA,0,10,10,13,0.011,0.01,0.097,0.3
        2,2000-01-31,USA,1,40,40,36,0.021,0.02,-0.602,0.1
        3,2000-01-31,CAN,1,50,50,36,0.031,0.03,0.040,0.2
        1,2000-02-29,USA,1,11,11,13,0.100,0.098,0.047,0.4""",
    )
    panel = Jkp(path=path, countries="usa", factors=files["factors"]).load(0)
    assert by_row(panel, panel.target) == close(
        {("2000-01", 1): 0.098, ("2000-01", 2): -0.602, ("2000-02", 1): 0.047}
    )
    assert panel.names == ("market_equity", "ret_12_1")
    assert (panel.market_cap.tolist(), panel.industry_names) == ([10, 40, 11], ("13", "36"))


def test_a_vendors_macro_series_and_derived_signals_can_be_excluded(files, tmp_path):
    macro = write(tmp_path / "macro.csv", "date,T Bill,cay\n200001,1,4\n200002,2,5\n200003,3,6")
    shared = {"factors": files["factors"], "macro": macro, "exclude": ["t_bill", "beta"]}
    jkp = "id,eom,ret_exc_lead1m,be_me\n1,20000131,0.09,1\n2,20000131,0.02,2\n1,20000229,0.04,3"
    osap = "permno,yyyymm,BM\n1,200001,1\n2,200001,2\n1,200002,3"
    for source in (
        Crsp(path=files["crsp"], **shared),
        Jkp(path=write(tmp_path / "jkp.csv", jkp), **shared),
        Osap(path=write(tmp_path / "osap.csv", osap), crsp=files["crsp"], **shared),
    ):
        panel = source.load(0)
        assert (panel.macro_names, panel.macro[:2, 0].tolist()) == (("cay",), [4, 5])
        assert {"mom12m", "beta"} & {*chosen_signals(panel, True)} == {"mom12m"}
    with pytest.raises(api.ConfigError, match=r"data\.exclude names prc, which is no predictor"):
        Crsp(path=files["crsp"], **shared | {"exclude": "prc"}).load(0)


def test_signals_are_chosen_for_the_shipped_portfolios():
    panel = Portfolios(start="2010", characteristics=["mom12m", "beta"], exclude="beta").load(0)
    assert chosen_signals(panel, None) == ("mom12m",)


def test_four_layouts_of_one_panel_give_identical_forecasts(tmp_path):
    rng = np.random.default_rng(0)
    panel = clean_frame(assets=40, months=50).sample(frac=0.9, random_state=0).sort_index()
    panel = panel.rename(columns={"market_cap": "me", "asset": "permno"})
    panel = panel.assign(mom12m=rng.normal(size=len(panel)), sic2=10 + panel["permno"] % 4)
    factors = factor_frame()
    rf = panel[["date"]].merge(factors, how="left")["rf"].to_numpy()
    panel["ret_exc"] = panel["ret"] - rf
    lead = panel[["permno", "date", "ret_exc"]].assign(date=panel["date"] - pd.offsets.MonthEnd())
    panel = panel.merge(lead, "left", ["permno", "date"], suffixes=("", "_lead1m"))
    signals = panel[["permno", "me", "bm", "mom12m"]]
    tables = {
        "factors": factors,
        "crsp": panel[["permno", "date", "ret"]].assign(
            prc=panel["me"], shrout=1000, siccd=panel["sic2"] * 100 + 34
        ),
        "file": signals.assign(date=panel["date"], ret=panel["ret"], industry=panel["sic2"]),
        "gkx": signals.assign(
            DATE=(panel["date"] + pd.offsets.Day() + pd.offsets.BMonthEnd()).dt.strftime("%Y%m%d"),
            sic2=panel["sic2"],
        ),
        "osap": signals.assign(yyyymm=panel["date"].dt.strftime("%Y%m")),
        "jkp": signals.rename(columns={"permno": "id"}).assign(
            eom=panel["date"], ff49=panel["sic2"], **panel[["ret_exc", "ret_exc_lead1m"]]
        ),
    }
    paths = {name: tmp_path / f"{name}.csv" for name in tables}
    for name, table in tables.items():
        table.to_csv(paths[name], index=False)
    shared = {"factors": paths["factors"]}
    sources = [
        PanelFile(path=paths["file"], **shared),
        Gkx(path=paths["gkx"], crsp=paths["crsp"], **shared),
        Osap(
            path=paths["osap"],
            crsp=paths["crsp"],
            exclude=["Price", "Size", "STreversal"],
            **shared,
        ),
        Jkp(path=paths["jkp"], **shared),
    ]
    split = {"train": 24, "validation": 12}
    first, *others = (api.run(source, model="ridge", split=split) for source in sources)
    assert first.forecasts["forecast"].nunique() > 100
    for other in others:
        pd.testing.assert_frame_equal(other.forecasts, first.forecasts, check_exact=True)
        pd.testing.assert_frame_equal(other.weights, first.weights, rtol=1e-12)
