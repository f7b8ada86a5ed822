from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from premia import api
from premia.app import terminal
from premia.core.tracker import Job
from premia.evaluation.headline import Headline
from premia.evaluation.inference import sharpe_gap
from premia.evaluation.returns import Returns
from premia.evaluation.table import MISSING
from premia.evaluation.verdicts import confidence_verdict, p_text
from premia.report.sections.opening import opening_section
from tests.evaluation.runs import SPLIT, market_run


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


def traded(**net):
    """A record whose portfolios, in this order, have these returns after a cost of 1% a month."""
    run = market_run()
    earned = np.sort(run.returns.date.unique())
    rows = pd.DataFrame(net, pd.Index(earned, name="date")).melt(
        var_name="portfolio", value_name="net", ignore_index=False
    )
    rows = rows.reset_index().assign(ret=lambda r: r.net + 0.01 * (r.net != 0), turnover=1.0)
    formed = rows.assign(date=rows.date - pd.offsets.MonthEnd(), long=1 * (rows.net != 0), short=0)
    return replace(run, returns=rows, diagnostics={"portfolios": formed})


def with_sharpe(ratio, seed):
    noise = np.random.default_rng(seed).normal(size=61)
    return 0.03 * ((noise - noise.mean()) / noise.std(ddof=1) + ratio / 12**0.5)


def test_the_main_portfolio_leads_after_costs_against_1_over_n_and_the_best_other():
    sorts = {"confident_hl_ew": with_sharpe(0.1, 1), "one_percent_hl_ew": with_sharpe(-0.3, 2)}
    robust, equal = with_sharpe(-0.5, 3), with_sharpe(3, 4)
    headline = Headline.of(traded(equal_weight=equal, **sorts, robust=robust, cmve=robust - 0.01))
    p = [sharpe_gap(robust, rival)[1] for rival in (equal, sorts["confident_hl_ew"])]
    assert headline.question == "How did Robust do after costs?"
    assert headline.verdict == (
        "After costs, Robust lost 0.43% a month, a Sharpe ratio of -0.50. That is below the "
        f"benchmark, 1/N, at 3.00, and the gap is significant ({p_text(p[0])}). It is below the "
        "best alternative after 1/N, Confident-HL (EW), at 0.10, but the gap is not significant "
        f"({p_text(p[1])})."
    )
    assert headline.table.rows()[0][0] == "robust"


def test_confidence_leads_only_among_sorts_that_can_tell():
    hl, confident, plain = (with_sharpe(1, seed) for seed in range(3))
    sorts = Headline.of(traded(hl_ew=hl, confident_hl_ew=confident, one_percent_hl_ew=plain))
    assert sorts.question == "Did confidence help?"
    alone = Headline.of(traded(hl_ew=hl))
    market = market_run().forecasts.groupby("date").realized.mean()
    ratio = market.mean() / market.std() * 12**0.5
    assert alone.question == "How did HL (EW) do after costs?"
    assert f"1/N before costs, at {ratio:.2f}" in alone.verdict


def test_a_tested_signal_leads():
    data = {"name": "market", "assets": 30, "months": 76, "characteristics": 4}
    run = api.run(data, model="ols", uncertainty="none", split=SPLIT, signal="bm")
    assert repr(run).startswith("SIMULATED. Does bm add anything?")
    assert "signal/clark_west_p" in run.metrics


def test_a_portfolio_that_mostly_holds_nothing_says_so():
    rare = np.where(np.arange(61) < 46, 0, with_sharpe(1, 0))
    headline = Headline.of(traded(robust=rare, cmve=with_sharpe(1, 1)))
    assert headline.verdict.startswith("Robust held nothing in 75% of the test months")
    assert "needs 24 months with a position" in headline.verdict
    assert [row[-1] for row in headline.table.rows()] == ["75%", MISSING]


def test_the_page_the_terminal_and_python_share_it(capsys, tmp_path):
    run = market_run()
    headline = Headline.of(run)
    opening = opening_section(run, Returns.of(run))
    terminal.show_results(Job("", None, {}, tmp_path, record=run), [opening])
    for text in (capsys.readouterr().out, repr(run), f"{opening.verdict} {opening.text}"):
        words = " ".join(text.split())
        assert " ".join(headline.verdict.split()) in words
        assert ", ".join(run.predictors) in words
