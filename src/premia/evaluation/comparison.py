"""Several runs side by side, on the months that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, compress
from typing import Self

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.errors import DataError
from premia.core.record import Record
from premia.evaluation import search
from premia.evaluation.accuracy import monthly_scores
from premia.evaluation.forecasts import FORMATS, accuracy_row, scored_months
from premia.evaluation.inference import FEWEST_MONTHS, diebold_mariano
from premia.evaluation.performance import ANNUAL
from premia.evaluation.portfolios import performance_table
from premia.evaluation.returns import (
    CONFIDENT,
    EQUAL_SIZE,
    Returns,
    label,
    month_earned,
    split_name,
)
from premia.evaluation.table import Format, Table, Unavailable, p_value

RANKING_FORMATS: dict[str, Format] = {
    "Portfolio": label,
    "Mean": ".2%",
    "Deflated Sharpe": ".3f",
    "p (MCS)": p_value,
}


@dataclass(frozen=True)
class Trial:
    """A run without its rows about single assets, so that a large sweep fits in memory."""

    label: str
    record: Record
    returns: Returns
    scored: pd.DataFrame  # `scored_months`

    @classmethod
    def of(cls, label: str, record: Record) -> Self:
        lean = replace(record, forecasts=pd.DataFrame(), weights=pd.DataFrame())
        return cls(label, lean, Returns.of(record), scored_months(monthly_scores(record.forecasts)))

    def during(self, months: pd.Index) -> Self:
        """With only what was earned in `months`."""
        diagnostics = dict(self.record.diagnostics)
        if (scores := diagnostics.get("covariance")) is not None:
            diagnostics["covariance"] = scores[month_earned(pd.Index(scores["date"])).isin(months)]
        record = replace(self.record, diagnostics=diagnostics)
        return type(self)(self.label, record, self.returns.during(months), self.scored.loc[months])


def on_common_months(trials: Sequence[Trial]) -> list[Trial]:
    months = reduce(pd.Index.intersection, (trial.scored.index for trial in trials))
    if months.empty:
        spans = "; ".join(f"{trial.label}: {span(trial.scored.index)}" for trial in trials)
        raise DataError(f"The runs share no test month ({spans}). Compare runs that overlap.")
    return [trial.during(months) for trial in trials]


def span(months: pd.Index) -> str:
    return f"{months[0]:%Y-%m} to {months[-1]:%Y-%m}" if len(months) else "none"


def stacked(trials: Sequence[Trial], analysis: Callable[[Returns], Table]) -> Table:
    """One run's table, for every run that supports it."""
    tables, reasons = {}, []
    for trial in trials:
        try:
            tables[trial.label] = analysis(trial.returns)
        except Unavailable as reason:
            reasons.append(reason)
    if not tables:
        raise reasons[0]
    first = next(iter(tables.values()))
    frame = pd.concat({name: table.frame for name, table in tables.items()}, names=["Run"])
    note = first.note
    if any(table.note != note for table in tables.values()):
        note += " (That is for the first run; each run uses its own factors.)"
    if reasons:
        note += f" Runs that cannot support this table, and are not in it: {len(reasons)}."
    frame = frame.reset_index("Run").reset_index(drop=True)
    return replace(first, name=f"compare_{first.name}", frame=frame, note=note)


def net_returns(trials: Sequence[Trial]) -> pd.DataFrame:
    """Months down, and (run, portfolio) across."""
    series = {trial.label: trial.returns.net for trial in trials}
    return pd.concat(series, axis="columns", sort=False)


def ranking(trials: Sequence[Trial], earlier_trials: int = 0) -> Table:
    """Every run's portfolios, with the search among them allowed for.

    The frame's index is the portfolio's column in `net_returns`.
    """
    columns = ["Run", "Portfolio", "Mean", "t", "Sharpe", "Turnover", "Net Sharpe"]
    frame = stacked(trials, performance_table).frame[columns]
    net = net_returns(trials).to_numpy()
    traded = np.flatnonzero(np.ptp(net, axis=0) > 0)
    note = "Means and turnover are monthly, Sharpe ratios yearly; t is Newey-West."
    if len(net) >= FEWEST_MONTHS and len(traded):
        first, kinds = search.distinct(net[:, traded])
        count = len(first) + earlier_trials
        deflated, hurdle = search.deflated_sharpes(net[:, traded[first]], count)
        within = search.confidence_set(search.sharpe_losses(net[:, traded[first]]))
        found = pd.DataFrame({"Deflated Sharpe": deflated[kinds], "p (MCS)": within[kinds]}, traded)
        frame = frame.join(found)
        chance = search.expected_best(1 / len(net), count)
        earlier = ", or the earlier ones by chance," if earlier_trials else ""
        note += (
            f" Trials: {count:,}, one for each distinct series of returns. Worthless trials that "
            f"differed as widely as these{earlier} would have a best net Sharpe ratio of "
            f"{ANNUAL * hurdle:.2f} (by sampling error alone, {ANNUAL * chance:.2f}). The deflated "
            "Sharpe ratio is the confidence that the true net ratio is above the first figure; "
            "ask for 0.95. The 90% model confidence set (MCS), which cannot be told from the "
            "best, has p of 0.1 or more."
        )
    frame = frame.sort_values("Net Sharpe", ascending=False, kind="stable")
    return Table("compare_runs", "Every run's portfolios, best first", frame, note, RANKING_FORMATS)


def confidence_gaps(tests: Table) -> Table:
    """From the stacked `return_tests`: Confident-HL against the HL of equal size, in each run."""
    from statsmodels.stats.multitest import multipletests

    frame = tests.frame.dropna(subset="p (Sharpe)")
    strategies = frame[["Portfolio", "Against"]].map(lambda name: split_name(name)[0])
    frame = frame[(strategies == [CONFIDENT, EQUAL_SIZE]).all(axis="columns")]
    if frame.empty:
        reason = f"no run can test {CONFIDENT} against {EQUAL_SIZE}"
        raise Unavailable("Confident-HL against the HL of equal size", reason)
    columns = ["Run", "Portfolio", "Mean gap", "p (mean)", "Yearly gain", "Sharpe gap"]
    adjusted = multipletests(frame["p (Sharpe)"], method="holm")[1]
    return Table(
        "compare_confidence",
        "Confident-HL less the HL of equal size",
        frame[[*columns, "p (Sharpe)"]].assign(**{"p (Holm)": adjusted}),
        "Before costs. Holm's p-value allows for the number of Sharpe tests in this table.",
        {**tests.formats, "p (Holm)": p_value},
    )


def same_outcomes(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Groups of runs that forecast the same returns; only their errors can be compared."""
    outcomes = [trial.scored[["known", "squared_return"]].to_numpy().ravel() for trial in trials]
    first, kinds = search.distinct(np.column_stack(outcomes))
    return [list(compress(trials, kinds == kind)) for kind in range(len(first))]


def accuracy_table(trials: Sequence[Trial]) -> Table:
    groups, rows = same_outcomes(trials), []
    for number, group in enumerate(groups, 1):
        losses = _losses(group)
        tested = len(group) > 1 and len(losses) >= FEWEST_MONTHS
        within = search.confidence_set(losses) if tested else np.full(len(group), np.nan)
        sample = {"Sample": number} if len(groups) > 1 else {}
        rows += [
            {"Run": trial.label, **sample, **accuracy_row(trial.scored), "p (MCS)": p}
            for trial, p in zip(group, within, strict=True)
        ]
    return Table(
        "compare_accuracy",
        "Forecast accuracy",
        pd.DataFrame(rows).dropna(axis="columns", how="all"),
        "R-squared is against a forecast of zero. The 90% model confidence set (MCS) on monthly "
        "squared errors has the runs with p of 0.1 or more."
        + " Runs on different assets or returns form separate samples."
        * (len(groups) > 1),
        {**FORMATS, "p (MCS)": p_value},
    )


def diebold_mariano_table(trials: Sequence[Trial]) -> Table:
    analysis, rows = "Diebold-Mariano tests", []
    trials[0].returns.require_months(analysis)
    for group in same_outcomes(trials):
        losses = _losses(group)
        for a, b in combinations(search.distinct(losses)[0], 2):
            gap = losses[:, a] - losses[:, b]
            rows.append((group[a].label, group[b].label, gap.mean(), *diebold_mariano(gap)))
    if not rows:
        raise Unavailable(analysis, "no two runs made different forecasts of the same returns")
    return Table(
        "compare_diebold_mariano",
        "Diebold-Mariano tests between the forecasts",
        pd.DataFrame(rows, columns=["Run", "Against", "MSE gap", "DM", "p"]),
        "On each month's mean squared error, with Newey-West errors; a negative statistic favours "
        "the first run. Of runs with the same forecasts, the first stands for all. The p-values "
        "are not adjusted for the number of pairs.",
        {"MSE gap": ".1e", "p": p_value},
    )


def _losses(trials: Sequence[Trial]) -> Floats:
    return np.column_stack([t.scored["squared_error"] / t.scored["known"] for t in trials])
