"""The plain answer: did confidence help, against the HL of equal size?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from premia.core.record import Record
from premia.evaluation.inference import FEWEST_MONTHS, LEVEL
from premia.evaluation.intervals import has_errors
from premia.evaluation.performance import sharpe
from premia.evaluation.returns import CONFIDENT, EQUAL_SIZE, Returns
from premia.evaluation.table import Table, p_value

WEIGHTS = {"_ew": "equal weights", "_vw": "value weights"}


def answer(record: Record, returns: Returns, tables: Sequence[Table]) -> tuple[str, str]:
    """The verdict and the figures behind it, read from the table of `pairs.return_tests`.

    The verdict rests on one test, chosen in advance: equal Sharpe ratios before costs.
    """
    tests = [row for t in tables if t.name == "return_tests" for row in t.frame.to_dict("records")]
    gaps = {
        weighting: row
        for weighting in WEIGHTS
        for row in tests
        if (row["Portfolio"], row["Against"]) == (CONFIDENT + weighting, EQUAL_SIZE + weighting)
        and not np.isnan(row["p (Sharpe)"])
    }
    if "_ew" not in gaps:
        return f"This run cannot say whether confidence helps: {_why_not(record, returns)}.", ""
    lead = gaps["_ew"]
    word = (
        "No" if lead["Sharpe gap"] <= 0 else "Yes" if lead["p (Sharpe)"] < LEVEL else "Not clearly"
    )
    outcome = _outcome(lead, " than the HL of equal size")
    verdict = f"{word}. With equal weights, Confident-HL had {outcome}."
    if "_vw" in gaps:
        verdict += f" With value weights, it had {_outcome(gaps['_vw'])}."
    text = [
        "Confident-HL trades the most confident forecasts in the extreme forecast groups. The HL "
        f"of equal size ({EQUAL_SIZE}) holds as many assets, chosen by forecast alone. The verdict "
        f"is a two-sided {LEVEL:.0%} test of equal Sharpe ratios before costs.",
        *(_details(returns, gap, WEIGHTS[weighting]) for weighting, gap in gaps.items()),
    ]
    text += [
        f"The plain HL had a Sharpe ratio of "
        f"{sharpe(returns.gross['hl_ew'].to_numpy()):z.2f} with equal weights "
        f"({_p(row['p (Sharpe)'])} for the gap to Confident-HL)."
        for row in tests
        if (row["Portfolio"], row["Against"]) == (f"{CONFIDENT}_ew", "hl_ew")
    ]
    if idle := (~returns.invested[CONFIDENT + "_ew"]).sum():
        text.append(
            f"Confident-HL held no position in {idle} of the {len(returns.gross)} test months. "
            "Those months count, with a return of zero."
        )
    return verdict, "\n\n".join(text)


def _outcome(gap: dict[Any, Any], against: str = "") -> str:
    direction = "a higher Sharpe ratio" if gap["Sharpe gap"] > 0 else "a lower Sharpe ratio"
    p = gap["p (Sharpe)"]
    if p < LEVEL:
        return f"{direction}{against}, and the gap is significant ({_p(p)})"
    return f"{direction}{against}, but the gap is not significant ({_p(p)})"


def _details(returns: Returns, gap: dict[Any, Any], weights: str) -> str:
    pair = [gap["Portfolio"], gap["Against"]]
    gross, net = returns.gross[pair].to_numpy().T, returns.net[pair].to_numpy().T
    return (
        f"With {weights}, the Sharpe ratio was {sharpe(gross[0]):z.2f} against "
        f"{sharpe(gross[1]):z.2f} ({_p(gap['p (Sharpe)'])}) and the mean {gross[0].mean():z.2%} a "
        f"month against {gross[1].mean():z.2%} ({_p(gap['p (mean)'])}). After costs, the Sharpe "
        f"ratio was {sharpe(net[0]):z.2f} against {sharpe(net[1]):z.2f} ({_p(gap['p (net)'])})."
    )


def _p(p: float) -> str:
    if np.isnan(p):
        return "no test"
    return f"p = {p_value(p)}".replace("= <", "< ").replace(" ", "\N{NO-BREAK SPACE}")


def _why_not(record: Record, returns: Returns) -> str:
    if not has_errors(record):
        return "it has no standard errors"
    if returns.gross.empty:
        return "no portfolio has earned a return yet"
    if absent := [name for name in (CONFIDENT, EQUAL_SIZE) if f"{name}_ew" not in returns.names]:
        return f"it did not trade {' or '.join(absent)}"
    pair = [f"{CONFIDENT}_ew", f"{EQUAL_SIZE}_ew"]
    months, held = len(returns.gross), returns.invested[pair].sum().min()
    if months < FEWEST_MONTHS:
        return f"a test needs {FEWEST_MONTHS} months, and it has {months}"
    if held < FEWEST_MONTHS:
        return f"a test needs {FEWEST_MONTHS} months with a position, and it has {held} of {months}"
    return "Confident-HL and the HL of equal size earned the same in every month"
