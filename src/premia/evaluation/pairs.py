"""Are the gaps between portfolios significant? (Allena, Table II.)"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from premia.core.sharpe import sharpe
from premia.evaluation import inference
from premia.evaluation.performance import gain_at_equal_variance
from premia.evaluation.returns import EQUAL_WEIGHT, Returns, label, split_name
from premia.evaluation.table import Format, Table, Unavailable, p_value


def pairs(returns: Returns, analysis: str) -> list[tuple[int, int]]:
    """Positions: each weighting's first portfolio against its others, and across weightings.

    Those that are not sorts also meet the first sort and 1/N.
    """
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
    groups: dict[str, list[int]] = {}
    for position in positions:
        groups.setdefault(split_name(names[position])[1], []).append(position)
    chosen = [(group[0], other) for group in groups.values() for other in group[1:]]
    others = groups.pop("", [])
    first_sort = [group[0] for group in groups.values()][:1]
    equal_weight = [position for position in others if names[position] == EQUAL_WEIGHT]
    for own in others:
        if own not in equal_weight:
            chosen += [(own, benchmark) for benchmark in (*first_sort, *equal_weight)]
    chosen += [(sort, benchmark) for sort in first_sort for benchmark in equal_weight]
    return sorted(set(chosen))


def return_tests(returns: Returns) -> Table:
    """Gaps in means and Sharpe ratios for each of `pairs`, with their p-values."""
    tested = pairs(returns, "Tests of means and Sharpe ratios")
    gross, net = returns.gross.to_numpy(), returns.net.to_numpy()
    means, sharpes = returns.mean_draws, returns.sharpe_draws
    net_sharpes = inference.bootstrap_sharpes(net)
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
    """Gaps in alphas and information ratios for each of `pairs`, before costs."""
    analysis = "Tests of alphas and information ratios"
    known = returns.with_factors(analysis)
    gross, factors = known.gross.to_numpy(), known.factors.to_numpy(float)
    tested = pairs(returns, analysis)
    fits = [inference.factor_alpha(series, factors) for series in gross.T]
    alphas = inference.bootstrap_means(gross, factors)
    ratios = known.information_draws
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
        "Two-sided p-values from a paired, studentised circular block "
        f"bootstrap ({inference.DRAWS:,} draws; blocks of {inference.mean_block(months)} months "
        f"for {levels} and {inference.sharpe_block(months)} for {ratios}), not adjusted for the "
        "number of pairs. Squares hide a negative sign."
    )


def _tests(name: str, title: str, frame: pd.DataFrame, note: str) -> Table:
    formats: dict[str, Format] = {
        **dict.fromkeys(("Portfolio", "Against"), label),
        **{column: p_value for column in frame.columns if column.startswith("p (")},
    }
    percent = {"Mean gap": ".2%", "Alpha gap": ".2%", "Yearly gain": ".1%"}
    return Table(name, title, frame, note, {**formats, **percent}, source="Allena (2023), Table II")
