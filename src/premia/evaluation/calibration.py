"""Checks on real returns: do forecasts, their errors and predicted risk match what was earned?

They can expose errors that are several times too small, and cannot tell 95% from 90%.
"""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.core.sharpe import ANNUAL, volatility
from premia.evaluation.accuracy import horizon_of, horizon_scores
from premia.evaluation.forecasts import horizon_note, periods, scored_months
from premia.evaluation.inference import FEWEST_MONTHS, newey_west_se, two_sided_p
from premia.evaluation.performance import ratio
from premia.evaluation.returns import Returns, label, monthly_positions
from premia.evaluation.table import Table, Unavailable, p_value, rows_frame


def calibration_slope(scored: pd.DataFrame) -> tuple[float, float]:
    """The slope of returns on forecasts with an intercept for each month, and its standard error.

    The error is Driscoll and Kraay's: Newey and West's, on each month's score.
    """
    spread, comovement = scored[["forecast_spread", "comovement"]].to_numpy().T
    slope = ratio(comovement.sum(), spread.sum())
    return slope, ratio(len(spread) * newey_west_se(comovement - slope * spread), spread.sum())


def slope_terms(record: Record, monthly: pd.DataFrame) -> pd.DataFrame:
    """The rows for `calibration_slope` at the run's horizon, given its `monthly_scores`."""
    horizon = horizon_of(record)
    return scored_months(monthly if horizon == 1 else horizon_scores(record.forecasts, horizon))


def slope_table(record: Record, monthly: pd.DataFrame) -> Table:
    """The calibration slope over all test months and by subperiod."""
    analysis = "The calibration slope"
    scored, horizon = slope_terms(record, monthly), horizon_of(record)
    if (varied := (scored["forecast_spread"] > 0).sum()) < FEWEST_MONTHS:
        reason = f"{varied} test months have forecasts that differ, fewer than {FEWEST_MONTHS}"
        raise Unavailable(analysis, reason)
    rows = {}
    for name, months in periods(scored.index).items():
        slope, se = calibration_slope(scored.loc[months])
        rows[name] = {
            "Slope": slope,
            "Standard error": se,
            "p (slope 0)": two_sided_p(ratio(slope, se), len(months)),
            "p (slope 1)": two_sided_p(ratio(slope - 1, se), len(months)),
        }
    note = (
        "The slope of returns on out-of-sample forecasts across assets, with an intercept for each "
        "month and Driscoll-Kraay errors. A rightly shrunk forecast has a slope of 1. An unshrunk "
        "one has less, by the share of its spread that is estimation error."
    )
    if horizon > 1:
        note += (
            f" Each forecast meets the returns of all its {horizon} months. Those are grouped by "
            "the month earned, so that the errors allow for the overlap."
        )
    return Table(
        "calibration_slope",
        "Calibration slope",
        rows_frame(rows, "Period"),
        note,
        dict.fromkeys(("p (slope 0)", "p (slope 1)"), p_value),
    )


def portfolio_forecast_table(record: Record, returns: Returns) -> Table:
    """Each portfolio's mean forecast against its mean return, with the errors of both."""
    analysis = "Portfolios' forecasts against their returns"
    returns.require_months(analysis)
    forecasts, errors = (
        monthly_positions(record, column).reindex(returns.gross.index)
        for column in ("forecast", "se")
    )
    rows = {}
    for name in returns.names:
        held = returns.invested[name].to_numpy()
        if held.sum() < FEWEST_MONTHS:
            continue
        forecast, se, earned = (
            f[name].to_numpy()[held] for f in (forecasts, errors, returns.gross)
        )
        gap = earned - forecast
        t = ratio(gap.mean(), np.hypot(np.nan_to_num(se.mean()), newey_west_se(gap)))
        rows[name] = {
            "Forecast": forecast.mean(),
            "Its error": se.mean(),
            "Mean return": earned.mean(),
            "Sampling error": newey_west_se(earned),
            "Gap": gap.mean(),
            "t": t,
            "p": two_sided_p(t, len(gap)),
        }
    if not rows:
        raise Unavailable(analysis, f"none held a position for {FEWEST_MONTHS} months")
    percent = ("Forecast", "Its error", "Mean return", "Sampling error", "Gap")
    return Table(
        "portfolio_forecasts",
        analysis,
        rows_frame(rows, "Portfolio").dropna(axis="columns", how="all"),
        "Monthly means before costs, over the months with a position. A forecast's error is the "
        "mean of its monthly standard errors, as refits share most of their data and so of their "
        "error. The return's is Newey-West. t is the gap over both errors together."
        + horizon_note(record),
        {"Portfolio": label, "p": p_value, **dict.fromkeys(percent, ".2%")},
    )


def bias_statistics(record: Record, returns: Returns) -> dict[str, dict[str, float]]:
    """The rows of `bias_table`, for the portfolios with enough months of predicted risk."""
    predictions = monthly_positions(record, "volatility").reindex(returns.gross.index)
    rows = {}
    for name in returns.names:
        held = (predictions[name] > 0).to_numpy()
        if held.sum() < FEWEST_MONTHS:
            continue
        predicted, earned = predictions[name].to_numpy()[held], returns.gross[name].to_numpy()[held]
        scaled = earned / predicted
        bias = scaled.std(ddof=1)
        rows[name] = {
            "Predicted volatility": ANNUAL * np.sqrt((predicted**2).mean()),
            "Realised volatility": volatility(earned),
            "Bias statistic": bias,
            # By the delta method, from the error of the variance.
            "Standard error": ratio(newey_west_se((scaled - scaled.mean()) ** 2), 2 * bias),
        }
    return rows


def bias_table(record: Record, returns: Returns) -> Table:
    """Each portfolio's predicted volatility against its realised one."""
    analysis = "Predicted against realised risk"
    if record.diagnostics["portfolios"]["volatility"].isna().all():
        raise Unavailable(analysis, "no test month has a risk model (try risk=factor)")
    if not (rows := bias_statistics(record, returns)):
        raise Unavailable(analysis, f"no portfolio has a prediction in {FEWEST_MONTHS} months")
    return Table(
        "risk_bias",
        analysis,
        rows_frame(rows, "Portfolio"),
        "Volatilities are yearly. The bias statistic is the standard deviation of each month's "
        "return over its predicted volatility: 1 is right, and more means that risk was "
        "understated. Its error allows for heavy tails and for spells of high volatility.",
        {"Portfolio": label, "Predicted volatility": ".1%", "Realised volatility": ".1%"},
    )
