import numpy as np
import pandas as pd
import pytest

from premia.api import no_progress
from premia.studies.table_j import TableJ
from premia.studies.table_l import TableL, earnings

TINY = {"replications": 2, "assets": 40, "characteristics": 3, "months": 4, "epochs": 1}


def test_table_j_sets_our_coverage_beside_the_papers():
    (section,) = TableJ(**TINY).run(0, no_progress)
    frame = section.tables[0].frame
    assert list(frame.query("Level == 0.95")["Paper"].round(2)) == [0.96, 0.99, 0.97, 0.95]
    for recipe in ("MC dropout", "premia's default"):
        coverage = frame.pivot(index="Level", columns="Model", values=recipe)
        assert (coverage.diff().dropna() >= 0).all(axis=None)
        assert (coverage.iloc[-1] > coverage.iloc[0]).all()


def test_no_sort_in_table_l_earns_more_than_the_true_one_of_its_size():
    (section,) = TableL(**TINY).run(0, no_progress)
    ours = section.tables[0].frame.pivot(index="Rule", columns="Portfolio")["MC dropout, average"]
    assert ours.notna().all(axis=None)
    assert (ours["True HL"] > ours["HL"]).all()


def test_table_l_rules_by_hand():
    """With forecasts 1..100, rule 1 holds 81-100 against 1-20, and keeps four of each."""
    forecast = np.arange(1.0, 101)
    month = {"date": pd.Timestamp("2000-01-31"), "forecast": forecast, "se": forecast}
    frame = pd.DataFrame(earnings(pd.DataFrame(month | {"truth": forecast / 2})))
    frame = frame.set_index(["Portfolio", "Rule"])
    assert list(frame.loc["HL", "predicted"]) == pytest.approx([80, 70, 90])
    assert list(frame.loc["HL", "average"]) == pytest.approx([40, 35, 45])
    assert frame.loc["Confident-HL, 1 / s.e.", "predicted"][1] == pytest.approx(82.5 - 2.5)
