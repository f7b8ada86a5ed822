"""How far a result moves with the design choices of a sweep, beside its sampling error.

The spread across specifications is what Menkveld and others call the non-standard error.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from statistics import mode
from typing import Self

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.labels import short_name
from premia.core.sharpe import ANNUAL, sharpe
from premia.evaluation.comparison.settings import Setup, choices
from premia.evaluation.comparison.trial import Trial, span
from premia.evaluation.inference import FEWEST_MONTHS, newey_west_se
from premia.evaluation.performance import ratio
from premia.evaluation.returns import label
from premia.evaluation.search import sharpe_losses
from premia.evaluation.table import Table, Unavailable

FEWEST_RUNS = 3
MOST_LEVELS = 8  # a number with more values than this, as in a random search, is cut in thirds
Z_95 = 1.96
ANALYSIS = "The specification curve"


@dataclass(frozen=True, eq=False)
class Specifications:
    """A sweep's specifications, on the months that they all share."""

    trials: list[Trial]
    choices: pd.DataFrame
    """A row for each run, and its level of each choice."""
    portfolio: str
    """The one whose net Sharpe ratio is the result."""
    estimates: pd.DataFrame
    """run (a position), portfolio, sharpe, se: after costs and yearly."""

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> Self:
        """Of the runs on the commonest source of data that hold the commonest main portfolio."""
        source = mode(map(_source, trials))
        trials = [trial for trial in trials if _source(trial) == source]
        portfolio = mode(trial.main for trial in trials)
        trials = [trial for trial in trials if portfolio in trial.returns.names]
        setups = [Setup(None, trial.record.overrides, trial.record.config, "") for trial in trials]
        levels = pd.DataFrame(choices(setups)).drop_duplicates()
        if len(levels) < FEWEST_RUNS or levels.empty:
            reason = (
                f"fewer than {FEWEST_RUNS} runs with different settings hold the same portfolio"
            )
            raise Unavailable(ANALYSIS, reason)
        months = reduce(pd.Index.intersection, (trials[row].months for row in levels.index))
        if len(months) < FEWEST_MONTHS:
            reason = f"the runs share {len(months)} test months, fewer than {FEWEST_MONTHS}"
            raise Unavailable(ANALYSIS, reason)
        trials = [trials[row].during(months) for row in levels.index]
        rows = [
            (position, name, sharpe(net), sharpe_se(net))
            for position, trial in enumerate(trials)
            for name, net in zip(trial.returns.names, trial.returns.net.to_numpy().T, strict=True)
            if np.ptp(net)
        ]
        estimates = pd.DataFrame(rows, columns=["run", "portfolio", "sharpe", "se"])
        if (estimates["portfolio"] == portfolio).sum() < FEWEST_RUNS:
            raise Unavailable(ANALYSIS, f"{label(portfolio)} traded in too few runs")
        return cls(trials, _merged(levels.reset_index(drop=True)), portfolio, estimates)

    @property
    def curve(self) -> pd.DataFrame:
        """The portfolio's `sharpe` and `se`, lowest first, indexed by the run's position."""
        own = self.estimates[self.estimates["portfolio"] == self.portfolio]
        return own.set_index("run")[["sharpe", "se"]].sort_values("sharpe", kind="stable")


def sharpe_se(returns: Floats) -> float:
    """The standard error of a yearly Sharpe ratio, by the delta method and Newey-West."""
    return ANNUAL * newey_west_se(sharpe_losses(returns[:, None])[:, 0])


def curve_table(design: Specifications) -> Table:
    """The numbers of the specification curve."""
    curve = design.curve
    frame = pd.DataFrame(
        {
            "Run": [design.trials[position].label for position in curve.index],
            "Net Sharpe": curve["sharpe"],
            "Standard error": curve["se"],
        }
    )
    return Table(
        "compare_specification_curve",
        f"Specification curve of {label(design.portfolio)}",
        frame,
        f"Yearly Sharpe ratios after costs, {span(design.trials[0].months)}. This shows their "
        "spread and is no ranking: the runs may differ in their assets and costs.",
    )


def spread_table(design: Specifications) -> Table:
    """For each portfolio, the spread that the design choices cause, beside the sampling error."""
    rows = []
    for name, own in design.estimates.groupby("portfolio", sort=False):
        sharpes, se = own["sharpe"], own["se"]
        if len(own) >= FEWEST_RUNS:
            rows.append(
                {
                    "Portfolio": name,
                    "Runs": len(own),
                    "Median": sharpes.median(),
                    "Lowest": sharpes.min(),
                    "Highest": sharpes.max(),
                    "Design spread": sharpes.std(),
                    "Sampling error": se.mean(),
                    "Ratio": ratio(sharpes.std(), se.mean()),
                    "Significantly positive": (sharpes > Z_95 * se).mean(),
                }
            )
    return Table(
        "compare_design_spread",
        "Design spread beside sampling error",
        pd.DataFrame(rows),
        "Yearly Sharpe ratios after costs. The design spread is their standard deviation across "
        "the runs, or non-standard error. The sampling error is their mean standard error, by the "
        "delta method and Newey-West. The last column is the share of runs whose 95% interval is "
        "above zero.",
        {"Portfolio": label, "Significantly positive": ".0%"},
    )


def choices_table(design: Specifications) -> Table:
    """Each choice's part in the spread of the curve, the largest first."""
    sharpes = design.curve["sharpe"]
    levels = design.choices.loc[sharpes.index]
    shares, rows = variance_shares(sharpes.to_numpy(), levels), []
    for key in levels.columns:
        means = sharpes.groupby(levels[key]).mean()
        rows.append(
            {
                "Choice": key,
                "Lowest with": means.idxmin(),
                "Highest with": means.idxmax(),
                "Lowest mean": means.min(),
                "Highest mean": means.max(),
                "Share of variance": shares[key],
            }
        )
    return Table(
        "compare_design_choices",
        f"Which choice matters most to {label(design.portfolio)}",
        pd.DataFrame(rows).sort_values("Share of variance", ascending=False, kind="stable"),
        "Means are of the net Sharpe ratio, over the runs with that value. A choice's share is the "
        "part of the variance across runs that it explains once all other choices are allowed for "
        "(type II sums of squares). The rest is due to interactions, or to choices made together.",
        {"Share of variance": ".0%"},
    )


def variance_shares(results: Floats, levels: pd.DataFrame) -> dict[str, float]:
    """Each column's type II sum of squares in a model of main effects, over the total."""
    dummies = {str(key): pd.get_dummies(levels[key]).to_numpy(float) for key in levels}

    def unexplained(blocks: Mapping[str, Floats]) -> float:
        design = np.column_stack([np.ones(len(results)), *blocks.values()])
        residuals = results - design @ np.linalg.lstsq(design, results, rcond=1e-10)[0]
        return float(residuals @ residuals)

    total, least = unexplained({}) if np.ptp(results) else 0.0, unexplained(dummies)
    without = {key: unexplained({k: d for k, d in dummies.items() if k != key}) for key in dummies}
    return {key: ratio(max(0.0, left - least), total) for key, left in without.items()}


def _source(trial: Trial) -> tuple[bool, str]:
    return trial.record.simulated, trial.record.data.label


def _merged(levels: pd.DataFrame) -> pd.DataFrame:
    """Short levels. Choices that always change together are one choice."""
    merged: dict[tuple[int, ...], list[str]] = {}
    for key in levels:
        merged.setdefault(tuple(pd.factorize(levels[key])[0]), []).append(str(key))
    columns: dict[str, pd.Series] = {}
    for keys in merged.values():
        numbers = levels[keys].apply(pd.to_numeric, errors="coerce")
        if levels[keys[0]].nunique() > MOST_LEVELS and numbers.notna().all(axis=None):
            columns |= {key: _thirds(numbers[key]) for key in keys}
        else:
            short = levels[keys].apply(_short_levels).agg(", ".join, axis="columns")
            columns[", ".join(key.rpartition("/")[2] for key in keys)] = short
    return pd.DataFrame(columns)


def _short_levels(values: pd.Series) -> pd.Series:
    short = values.map(lambda value: short_name({str(values.name): value}).partition("=")[2])
    return short if short.nunique() == values.nunique() else values


def _thirds(numbers: pd.Series) -> pd.Series:
    parts = numbers.groupby(pd.qcut(numbers, 3, duplicates="drop"), observed=True)
    low, high = (parts.transform(end).map("{:.3g}".format) for end in ("min", "max"))
    return low + " to " + high
