from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from premia.evaluation.returns import Returns
from premia.evaluation.verdicts import confidence_verdict
from tests.evaluation.runs import market_run


def answered(months=240, gap=0.0, value_gap=None, idle=0, noise=0.02):
    rng = np.random.default_rng(0)
    base, own = rng.normal(0.01, 0.04, months), rng.normal(0, noise, months)
    columns = {"confident_hl_ew": base + own - own.mean() + gap, "one_percent_hl_ew": base}
    if value_gap is not None:
        columns |= {"confident_hl_vw": base + own + value_gap, "one_percent_hl_vw": base}
    gross = pd.DataFrame(columns)
    gross.iloc[:idle] = 0
    returns = Returns(gross, gross, gross, gross != 0, gross[[]])
    return confidence_verdict(market_run(), returns)


@pytest.mark.parametrize(
    ("gap", "opening", "finding"),
    [
        (0.02, "Yes.", "higher Sharpe ratio than the HL of equal size, and the gap is significant"),
        (
            0.002,
            "Not clearly.",
            "higher Sharpe ratio than the HL of equal size, but the gap is not",
        ),
        (0.0, "No.", "lower Sharpe ratio than the HL of equal size, but the gap is not"),
        (-0.02, "No.", "lower Sharpe ratio than the HL of equal size, and the gap is significant"),
    ],
)
def test_the_verdict_follows_the_test(gap, opening, finding):
    verdict = answered(gap=gap)
    assert verdict.startswith(opening)
    assert finding in verdict


def test_value_weights_that_disagree_are_in_the_verdict():
    verdict = answered(gap=0.02, value_gap=-0.02)
    assert "With value weights, it had a lower Sharpe ratio, and the gap is significant" in verdict


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ({"months": 23, "gap": 1.0}, "a test needs 24 months, and it has 23"),
        ({"idle": 230, "gap": 1.0}, "24 months with a position, and it has 10 of 240"),
        ({"noise": 0}, "earned the same in every month"),
    ],
)
def test_it_says_when_nothing_can_be_said(case, reason):
    verdict = answered(**case)
    assert verdict.startswith("This run cannot say")
    assert reason in verdict


def test_a_month_is_invested_by_the_position_formed_the_month_before():
    run = market_run()
    formed = run.diagnostics["portfolios"].copy()
    formed.loc[formed.date == "2019-01-31", ["long", "short"]] = 0
    invested = Returns.of(replace(run, diagnostics={"portfolios": formed})).invested["hl_ew"]
    assert list(invested.index[~invested]) == [pd.Timestamp("2019-02-28")]
