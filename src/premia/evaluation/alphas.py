"""Alphas and betas, against all of the data's factors and against the usual sets of them."""

import pandas as pd

from premia.evaluation.inference import factor_alpha
from premia.evaluation.returns import Returns, label
from premia.evaluation.table import Table, Unavailable, rows_frame

_FF3 = ("mkt", "smb", "hml")
_FF5 = (*_FF3, "rmw", "cma")
_FAMA_FRENCH = {
    "CAPM": ("mkt",),
    "FF3": _FF3,
    "FF3+Mom": (*_FF3, "mom"),
    "FF5": _FF5,
    "FF5+Mom": (*_FF5, "mom"),
}
_STAMBAUGH_YUAN = ("mkt", "smb", "mgmt", "perf")


def factor_sets(factors: pd.DataFrame) -> dict[str, list[str]]:
    """The usual sets that the factors complete, then one for any other factors, then all."""
    given = list(factors.columns)
    sets = {name: list(own) for name, own in _FAMA_FRENCH.items() if set(own) <= set(given)}
    others = [name for name in given if name not in _FAMA_FRENCH["FF5+Mom"]]
    if set(_STAMBAUGH_YUAN) <= set(given):
        sets["SY"] = list(_STAMBAUGH_YUAN)
    elif others and len(sets) > 1:
        sets["Other"] = ["mkt", *others]
    if set(given) not in map(set, sets.values()):
        sets["All"] = given
    return sets


def two_factor_sets(factors: pd.DataFrame) -> dict[str, list[str]]:
    """Fama and French's largest set, beside a rival's or else beside the market alone."""
    sets = factor_sets(factors)
    own = [name for name in sets if name in _FAMA_FRENCH]
    names = [*own[-1:], *(name for name in sets if name not in own), *own[:1]]
    return {name: sets[name] for name in list(dict.fromkeys(names))[:2]}


def sets_note(sets: dict[str, list[str]]) -> str:
    """A sentence that says which factors each set has."""
    return "; ".join(f"{name} is {', '.join(own)}" for name, own in sets.items()) + "."


def alpha_table(returns: Returns) -> Table:
    """Each portfolio's alpha against all the factors, before and after costs."""
    known = returns.with_factors("Alphas and information ratios")
    factors, rows = known.factors.to_numpy(float), {}
    for name in returns.names:
        gross = factor_alpha(known.gross[name].to_numpy(), factors)
        net = factor_alpha(known.net[name].to_numpy(), factors)
        rows[name] = {
            "Alpha": gross.alpha,
            "t": gross.t,
            "Information ratio": gross.information_ratio,
            "Net alpha": net.alpha,
            "Net t": net.t,
            "Net information ratio": net.information_ratio,
        }
    return Table(
        "alphas",
        "Alphas before and after costs",
        rows_frame(rows, "Portfolio"),
        "Alphas are monthly and information ratios yearly; t is Newey-West. "
        + returns.factor_note(),
        {"Portfolio": label, "Alpha": ".2%", "Net alpha": ".2%"},
        source="Allena (2023), Table I",
    )


def alphas_by_set_table(returns: Returns) -> Table:
    """Each portfolio's alpha against each of `factor_sets`, after and before costs."""
    analysis = "Alphas against several factor sets"
    known = returns.with_factors(analysis)
    sets = factor_sets(known.factors)
    if len(sets) < 2:
        raise Unavailable(analysis, "the data's factors make one set")
    designs = {name: known.factors[own].to_numpy(float) for name, own in sets.items()}
    rows: list[dict[str, str | float]] = []
    for costs, frame in {"After": known.net, "Before": known.gross}.items():
        for portfolio, series in zip(frame.columns, frame.to_numpy().T, strict=True):
            rows.append({"Portfolio": portfolio, "Costs": costs})
            for name, factors in designs.items():
                fit = factor_alpha(series, factors)
                rows[-1] |= {f"{name} alpha": fit.alpha, f"{name} t": fit.t}
    return Table(
        "alphas_by_set",
        analysis,
        pd.DataFrame(rows),
        f"Monthly, over the same {len(known.gross)} months; t is Newey-West. {sets_note(sets)}",
        {"Portfolio": label, **{f"{name} alpha": ".2%" for name in sets}},
    )


def beta_table(returns: Returns) -> Table:
    """Each portfolio's slopes on all the factors together."""
    known = returns.with_factors("Factor betas")
    rows = {}
    for name in returns.names:
        fit = factor_alpha(known.gross[name].to_numpy(), known.factors.to_numpy(float))
        betas = {f"Beta {factor}": b for factor, b in zip(known.factors, fit.betas, strict=True)}
        rows[name] = {**betas, "Variance explained": fit.explained}
    return Table(
        "betas",
        "Factor betas",
        rows_frame(rows, "Portfolio"),
        f"One regression for each portfolio, of its returns before costs. {returns.factor_note()}",
        {"Portfolio": label, "Variance explained": ".0%"},
    )
