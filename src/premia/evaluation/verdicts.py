"""A run's result in a sentence or two: the main portfolio's, and whether confidence helped."""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.core.sharpe import sharpe
from premia.evaluation.inference import FEWEST_MONTHS, LEVEL, bootstrap_sharpes
from premia.evaluation.intervals import has_errors
from premia.evaluation.returns import (
    CONFIDENT,
    EQUAL_SIZE,
    EQUAL_WEIGHT,
    Returns,
    equal_weight_returns,
    label,
    monthly_positions,
)
from premia.evaluation.table import p_value


def portfolio_verdict(record: Record, returns: Returns, main: str) -> str:
    """The main portfolio after costs, against its benchmark and the best other portfolio."""
    if returns.gross.empty:
        return "No portfolio has earned a return yet."
    net = returns.net[main].to_numpy()
    if not returns.invested[main].any():
        return f"{label(main)} never held a position."
    earned = f"{'earned' if net.mean() > 0 else 'lost'} {abs(net.mean()):.2%} a month"
    if np.isnan(sharpe(net)):
        return f"After costs, {label(main)} {earned}."
    rivals = _benchmark(record, returns, main) | _best_alternative(returns, main)
    series = np.column_stack([net, *rivals.values()])
    tested = returns.invested[main].sum() >= FEWEST_MONTHS
    test = bootstrap_sharpes(series) if tested else None
    text = f"After costs, {label(main)} {earned}, a Sharpe ratio of {sharpe(net):z.2f}."
    for number, (name, rival) in enumerate(rivals.items(), 1):
        p = np.nan if test is None else test.p_value(0, number)
        gap = round(sharpe(net), 2) - round(sharpe(rival), 2)
        side = "above" if gap > 0 else "below" if gap < 0 else "level with"
        subject = "That" if number == 1 else "It"
        text += f" {subject} is {side} {name}, at {sharpe(rival):z.2f}{_significance(p)}."
    if not tested:
        text += f" A test of the gaps needs {FEWEST_MONTHS} months with a position."
    return text


def confidence_verdict(record: Record, returns: Returns) -> str:
    """It rests on one test, chosen in advance: equal Sharpe ratios, equal weights, before costs."""
    if reason := _why_untested(record, returns):
        return f"This run cannot say whether confidence helps: {reason}."
    gap, p = _confident_gap(returns, "_ew")
    if np.isnan(p):
        return (
            "This run cannot say whether confidence helps: Confident-HL and the HL of equal size "
            "earned the same in every month."
        )
    word = "No" if gap <= 0 else "Yes" if p < LEVEL else "Not clearly"
    verdict = (
        f"{word}. With equal weights and before costs, Confident-HL had a {_direction(gap)} Sharpe "
        f"ratio than the HL of equal size{_significance(p)}."
    )
    gap, p = _confident_gap(returns, "_vw")
    if not np.isnan(p):
        verdict += (
            f" With value weights, it had a {_direction(gap)} Sharpe ratio{_significance(p)}."
        )
    return verdict


def p_text(p: float) -> str:
    """Such as "p = 0.012", which never breaks across lines."""
    if np.isnan(p):
        return "no test"
    return f"p = {p_value(p)}".replace("= <", "< ").replace(" ", "\N{NO-BREAK SPACE}")


def _confident_gap(returns: Returns, weighting: str) -> tuple[float, float]:
    """Confident-HL's Sharpe ratio less that of the HL of equal size, and its p-value."""
    pair = [CONFIDENT + weighting, EQUAL_SIZE + weighting]
    if not set(pair) <= set(returns.names):
        return np.nan, np.nan
    confident, plain = returns.gross[pair].to_numpy().T
    p = returns.sharpe_draws.p_value(*map(returns.names.index, pair))
    return sharpe(confident) - sharpe(plain), p


def _direction(gap: float) -> str:
    return "higher" if gap > 0 else "lower"


def _significance(p: float) -> str:
    if np.isnan(p):
        return ""
    finding = "and the gap is" if p < LEVEL else "but the gap is not"
    return f", {finding} significant ({p_text(p)})"


def _benchmark(record: Record, returns: Returns, main: str) -> dict[str, np.ndarray]:
    """The mandate's benchmark, or else 1/N; by its name in a sentence."""
    months = returns.gross.index
    mandate = monthly_positions(record, "benchmark_ret").reindex(months)[main]
    if mandate.notna().any():
        named = record.config.get("strategy", {}).get(main, {}).get("benchmark", "")
        name, series = f"its benchmark ({named}, before costs)", mandate.fillna(0)
    elif main == EQUAL_WEIGHT:
        return {}
    elif EQUAL_WEIGHT in returns.names:
        name, series = "the benchmark, 1/N", returns.net[EQUAL_WEIGHT]
    else:
        earned = equal_weight_returns(record)
        name, series = "the benchmark, 1/N before costs", earned.reindex(months).fillna(0)
    return {name: series.to_numpy()} if np.isfinite(sharpe(series.to_numpy())) else {}


def _best_alternative(returns: Returns, main: str) -> dict[str, np.ndarray]:
    others = {n: returns.net[n].to_numpy() for n in returns.names if n not in (main, EQUAL_WEIGHT)}
    ratios = pd.Series({name: sharpe(net) for name, net in others.items()}, dtype=float).dropna()
    if ratios.empty:
        return {}
    best = str(ratios.idxmax())
    equal = returns.net.get(EQUAL_WEIGHT)
    beaten = equal is not None and sharpe(equal.to_numpy()) > float(ratios[best])
    return {f"the best alternative{' after 1/N' if beaten else ''}, {label(best)}": others[best]}


def _why_untested(record: Record, returns: Returns) -> str:
    pair = [f"{CONFIDENT}_ew", f"{EQUAL_SIZE}_ew"]
    if not has_errors(record):
        return "it has no standard errors"
    if returns.gross.empty:
        return "no portfolio has earned a return yet"
    if absent := [name.removesuffix("_ew") for name in pair if name not in returns.names]:
        return f"it did not trade {' or '.join(absent)}"
    months, held = len(returns.gross), returns.invested[pair].sum().min()
    if months < FEWEST_MONTHS:
        return f"a test needs {FEWEST_MONTHS} months, and it has {months}"
    if held < FEWEST_MONTHS:
        return f"a test needs {FEWEST_MONTHS} months with a position, and it has {held} of {months}"
    return ""
