"""Are the gaps between portfolios significant? (Allena, Table II.)"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from premia.evaluation import inference
from premia.evaluation.performance import gain_at_equal_variance, sharpe
from premia.evaluation.returns import WEIGHTINGS, Returns, label, split_name
from premia.evaluation.table import Format, Table, Unavailable, p_value


def pairs(returns: Returns, analysis: str) -> list[tuple[int, int]]:
    """Positions: each weighting's first sort against its others; the rest against the first."""
    held = np.flatnonzero(returns.invested.sum() >= inference.FEWEST_MONTHS).tolist()
    tested = _pairs_among(returns.names, held)
    if not _pairs_among(returns.names, range(len(returns.names))):
        raise Unavailable(analysis, "the run has only one strategy")
    returns.require_months(analysis)
    if not tested:
        reason = f"no two portfolios each held a position for {inference.FEWEST_MONTHS} months"
        raise Unavailable(analysis, reason)
    return tested


def _pairs_among(names: Sequence[str], positions: Sequence[int]) -> list[tuple[int, int]]:
    chosen = []
    for weighting in WEIGHTINGS:
        group = [position for position in positions if split_name(names[position])[1] == weighting]
        if weighting:
            chosen += [(group[0], other) for other in group[1:]]
        elif group:
            first = positions[0]
            benchmarks = {first, *(p for p in group if names[p] == "equal_weight")}
            others = [position for position in group if position not in benchmarks]
            chosen += [(own, other) for own in others for other in sorted(benchmarks)]
            chosen += [(first, other) for other in benchmarks - {first}]
    return chosen


def return_tests(returns: Returns) -> Table:
    tested = pairs(returns, "Tests of means and Sharpe ratios")
    gross, net = returns.gross.to_numpy(), returns.net.to_numpy()
    means = inference.bootstrap_means(gross)
    sharpes, net_sharpes = inference.bootstrap_sharpes(gross), inference.bootstrap_sharpes(net)
    rows = []
    for a, b in tested:
        gap = gross[:, a] - gross[:, b]
        rows.append(
            {
                "Portfolio": returns.names[a],
                "Against": returns.names[b],
                "Mean gap": gap.mean(),
                "p (mean)": means.p_value(a, b),
                "p (DM)": np.nan if np.allclose(gap, 0) else inference.diebold_mariano(gap)[1],
                "Sharpe gap": sharpe(gross[:, a]) - sharpe(gross[:, b]),
                "p (Sharpe)": sharpes.p_value(a, b),
                "Squared Sharpe gap": sharpe(gross[:, a]) ** 2 - sharpe(gross[:, b]) ** 2,
                "Yearly gain": gain_at_equal_variance(gross[:, a], gross[:, b]),
                "Net Sharpe gap": sharpe(net[:, a]) - sharpe(net[:, b]),
                "p (net)": net_sharpes.p_value(a, b),
            }
        )
    return _tests(
        "return_tests",
        "Differences in means and Sharpe ratios",
        pd.DataFrame(rows),
        f"{_method(len(gross), 'means', 'Sharpe ratios')} DM is Diebold and Mariano's test of "
        "the means. The yearly gain is the gap in mean returns, with the portfolio scaled to the "
        "other's variance.",
    )


def alpha_tests(returns: Returns) -> Table:
    analysis = "Tests of alphas and information ratios"
    gross, factors = returns.with_factors(analysis)
    tested = pairs(returns, analysis)
    fits = [inference.factor_alpha(series, factors) for series in gross.T]
    alphas = inference.bootstrap_means(gross, factors)
    ratios = inference.bootstrap_sharpes(gross, factors)
    rows = [
        {
            "Portfolio": returns.names[a],
            "Against": returns.names[b],
            "Alpha gap": fits[a].alpha - fits[b].alpha,
            "p (alpha)": alphas.p_value(a, b),
            "IR gap": fits[a].information_ratio - fits[b].information_ratio,
            "p (IR)": ratios.p_value(a, b),
            "Squared IR gap": fits[a].information_ratio ** 2 - fits[b].information_ratio ** 2,
        }
        for a, b in tested
    ]
    return _tests(
        "alpha_tests",
        "Differences in alphas and information ratios",
        pd.DataFrame(rows),
        f"{_method(len(gross), 'alphas', 'information ratios')} {returns.factor_note()}",
    )


def _method(months: int, levels: str, ratios: str) -> str:
    return (
        "Allena, Table II. Two-sided p-values from a paired, studentised circular block "
        f"bootstrap ({inference.DRAWS:,} draws; blocks of {inference.mean_block(months)} months "
        f"for {levels} and {inference.sharpe_block(months)} for {ratios}), not adjusted for the "
        "number of pairs. Squares are shown as in the paper, and hide a negative sign."
    )


def _tests(name: str, title: str, frame: pd.DataFrame, note: str) -> Table:
    formats: dict[str, Format] = {
        **dict.fromkeys(("Portfolio", "Against"), label),
        **{column: p_value for column in frame.columns if column.startswith("p (")},
    }
    percent = {"Mean gap": ".2%", "Alpha gap": ".2%", "Yearly gain": ".1%"}
    return Table(name, title, frame, note, {**formats, **percent})
