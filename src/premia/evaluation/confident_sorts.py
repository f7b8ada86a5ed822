"""Does confidence help? Confident-HL beside its rivals (Allena, Tables E and F)."""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.core.sharpe import sharpe
from premia.evaluation.alphas import sets_note, two_factor_sets
from premia.evaluation.inference import (
    bootstrap_sharpes,
    factor_alpha,
    newey_west_t,
)
from premia.evaluation.returns import CONFIDENT, EQUAL_SIZE, Returns, label, monthly_positions
from premia.evaluation.table import Format, Table, Unavailable, p_value, rows_frame

_WEIGHTINGS = ("_ew", "_vw")
_BY_ERROR = ("low_confident_hl", CONFIDENT)
_BY_IVOL = ("low_confident_ivol_hl", "low_ivol_hl")


def equal_size_table(record: Record, returns: Returns) -> Table:
    """Table E: Confident-HL, the HL of equal size and their difference, with its tests."""
    analysis = "Confident-HL beside the HL of equal size"
    names = _traded(returns, (CONFIDENT, EQUAL_SIZE), analysis)
    known, sets = _with_sets(returns, analysis)
    gross = known.gross[names].to_numpy()
    levels = _levels(record, known, names)
    levels["Squared Sharpe"] = levels["Sharpe"] ** 2
    # Each test, with the portfolios that it resamples.
    tests = {"mean": (known.mean_draws, known.names), "Sharpe": (known.sharpe_draws, known.names)}
    for name, columns in sets.items():
        factors = known.factors[columns].to_numpy(float)
        ratios = np.array([factor_alpha(series, factors).information_ratio for series in gross.T])
        levels[f"{name} squared IR"] = ratios**2
        if len(columns) == len(known.factors.columns):
            tests[f"{name} IR"] = known.information_draws, known.names
        else:
            tests[f"{name} IR"] = bootstrap_sharpes(gross, factors), names
    rows = {}
    for first in range(0, len(names), 2):
        confident, plain = levels.iloc[first], levels.iloc[first + 1]
        rows[names[first]], rows[names[first + 1]] = dict(confident), dict(plain)
        p = {
            f"p ({name})": test.p_value(*map(among.index, names[first : first + 2]))
            for name, (test, among) in tests.items()
        }
        difference = names[first].replace(CONFIDENT, "Difference")
        rows[difference] = {**(confident - plain).drop("t"), **p}
    p_formats = {f"p ({name})": p_value for name in tests}
    return Table(
        "equal_size",
        analysis,
        rows_frame(rows, "Portfolio"),
        f"{_note(known, sets)} Two-sided p-values are from a studentised block bootstrap, and test "
        "the ratios, not their squares, which hide a negative sign.",
        {**_formats(sets), **p_formats},
        source="Allena (2023), Table E",
    )


def ivol_table(record: Record, returns: Returns) -> Table:
    """Table F: the sorts on confidence, beside those that use ivol for the standard error."""
    analysis = "Confidence by standard error, and by idiosyncratic volatility"
    _traded(returns, (CONFIDENT, _BY_IVOL[-1]), analysis)
    every = [name + weighting for weighting in _WEIGHTINGS for name in (*_BY_ERROR, *_BY_IVOL)]
    names = [name for name in every if name in returns.names]
    known, sets = _with_sets(returns, analysis)
    frame = _levels(record, known, names)
    for name, columns in sets.items():
        factors = known.factors[columns].to_numpy(float)
        fits = [factor_alpha(known.gross[own].to_numpy(), factors) for own in names]
        frame[f"{name} alpha"] = [fit.alpha for fit in fits]
        frame[f"{name} t"] = [fit.t for fit in fits]
        frame[f"{name} IR"] = [fit.information_ratio for fit in fits]
    absent = f" The run did not trade {_BY_IVOL[0]}." if f"{_BY_IVOL[0]}_ew" not in names else ""
    return Table(
        "ivol_sorts",
        analysis,
        frame.rename_axis("Portfolio").reset_index(),
        _note(known, sets) + absent,
        _formats(sets),
        source="Allena (2023), Table F",
    )


def _traded(returns: Returns, strategies: tuple[str, ...], analysis: str) -> list[str]:
    """The strategies' portfolios, a weighting at a time."""
    if absent := [name for name in strategies if f"{name}_ew" not in returns.names]:
        raise Unavailable(analysis, f"the run did not trade {' or '.join(absent)}")
    every = [name + weighting for weighting in _WEIGHTINGS for name in strategies]
    return [name for name in every if name in returns.names]


def _with_sets(returns: Returns, analysis: str) -> tuple[Returns, dict[str, list[str]]]:
    returns.require_months(analysis)
    try:
        known = returns.with_factors(analysis)
    except Unavailable:
        return returns, {}
    return known, two_factor_sets(known.factors)


def _levels(record: Record, returns: Returns, names: list[str]) -> pd.DataFrame:
    forecasts = monthly_positions(record, "forecast").reindex(returns.gross.index)
    gross = returns.gross[names].to_numpy()
    columns = {
        "Forecast": forecasts[names].mean().to_numpy(),
        "Mean": gross.mean(0),
        "t": [newey_west_t(series) for series in gross.T],
        "Sharpe": [sharpe(series) for series in gross.T],
    }
    return pd.DataFrame(columns, names)


def _note(returns: Returns, sets: dict[str, list[str]]) -> str:
    return (
        f"Before costs, over {len(returns.gross)} months. Means are monthly and ratios yearly; t "
        f"is Newey-West. {sets_note(sets) if sets else ''}"
    ).strip()


def _formats(sets: dict[str, list[str]]) -> dict[str, Format]:
    percent = ["Forecast", "Mean", *(f"{name} alpha" for name in sets)]
    return {"Portfolio": label, **dict.fromkeys(percent, ".2%")}
