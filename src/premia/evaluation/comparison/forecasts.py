"""The runs' forecasts side by side, in the layouts of Gu, Kelly and Xiu (2020)."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.evaluation import search
from premia.evaluation.accuracy import oos_r2
from premia.evaluation.comparison.trial import Trial
from premia.evaluation.forecasts import FORMATS, accuracy_row
from premia.evaluation.inference import FEWEST_MONTHS, LEVEL, diebold_mariano
from premia.evaluation.table import Table, Unavailable, p_value

Samples = Mapping[int, Sequence[Trial]]
"""A sample's number -> the runs that forecast its returns."""

MOST_MODELS = 16  # across a table
LONGEST_HEADER = 16


def accuracy_table(samples: Samples) -> Table:
    """Each run's accuracy, and the model confidence set of its sample."""
    rows = []
    for number, trials in samples.items():
        losses = _losses(trials)
        tested = len(trials) > 1 and len(losses) >= FEWEST_MONTHS
        within = search.confidence_set(losses) if tested else np.full(len(trials), np.nan)
        rows += [
            {**_keys(trial, number, samples), **accuracy_row(trial.scored), "p (MCS)": p}
            for trial, p in zip(trials, within, strict=True)
        ]
    return Table(
        "compare_accuracy",
        "Forecast accuracy",
        pd.DataFrame(rows).dropna(axis="columns", how="all"),
        "R-squared is against a forecast of zero. The 90% model confidence set (MCS) on monthly "
        f"squared errors has the runs with p of 0.1 or more.{_apart(samples)}",
        {**FORMATS, "p (MCS)": p_value},
    )


def size_table(samples: Samples) -> Table:
    """Out-of-sample R-squared, by run and size group."""
    title, rows = "R-squared by size group", []
    for number, trials in samples.items():
        for trial in trials:
            if (sizes := trial.diagnostic("sizes")) is not None:
                by_size = sizes.groupby("size", sort=False, observed=True)
                scores = {str(size).capitalize(): oos_r2(own) for size, own in by_size}
                rows.append(_keys(trial, number, samples) | {"All": oos_r2(trial.scored)} | scores)
    if not rows:
        raise Unavailable(title, "no run's data has market caps")
    frame = pd.DataFrame(rows).dropna(axis="columns", how="all")
    return Table(
        "compare_size_groups",
        title,
        frame,
        "Monthly and out of sample, against a forecast of zero. Each model is fitted once and "
        "judged within each group. Micro is below the 20th percentile of market cap and large "
        f"above the median: those of NYSE stocks, where the data marks them.{_apart(samples)}",
        dict.fromkeys(frame.select_dtypes("number").columns, ".2%"),
        source="Gu, Kelly and Xiu (2020)",
    )


def diebold_mariano_matrix(trials: Sequence[Trial]) -> Table:
    """Every pair of a sample's forecasts."""
    from scipy.special import stdtrit

    title = "Diebold-Mariano tests between the forecasts"
    trials[0].returns.require_months(title)
    models, left_out = different_forecasts(trials)
    if len(models) < 2:
        raise Unavailable(title, "no two runs made different forecasts of the same returns")
    losses, count = _losses(models), len(models)
    matrix = np.full((count, count), np.nan)
    for row, column in permutations(range(count), 2):
        matrix[row, column] = diebold_mariano(losses[:, row] - losses[:, column])[0]
    tails = LEVEL / 2 / np.array([1, count * (count - 1) / 2])
    alone, together = stdtrit(len(losses) - 1, 1 - tails)
    headers, frame = _headers(models), pd.DataFrame({"Run": [trial.label for trial in models]})
    if headers != frame["Run"].tolist():
        frame["No."] = headers
    return Table(
        "compare_diebold_mariano",
        title,
        pd.concat([frame, pd.DataFrame(matrix, columns=headers)], axis="columns"),
        "A positive statistic means that the column's forecasts beat the row's, on each month's "
        f"mean squared error and with Newey-West errors. The 5% critical value is {alone:.2f} for "
        f"one pair, and {together:.2f} for all at once (Bonferroni).{left_out}",
        source="Gu, Kelly and Xiu (2020)",
    )


def importance_table(trials: Sequence[Trial]) -> Table:
    """Each predictor's share of each run's importance; the most important over all runs first."""
    title = "Predictor importance across the runs"
    models, left_out = different_forecasts(trials)
    shares = {}
    for trial in models:
        own = trial.record.diagnostics["importance"]
        effects = own["importance"].astype(float).groupby(own["predictor"].astype(str)).mean()
        if effects.sum() > 0:
            shares[trial] = effects / effects.sum()
    if len(shares) < 2:
        raise Unavailable(title, "fewer than two different models have forecasts that move")
    headers = _headers(list(shares))
    frame = pd.DataFrame(dict(zip(headers, shares.values(), strict=True)))
    frame = frame.loc[frame.sum(axis="columns").sort_values(ascending=False, kind="stable").index]
    key = [f"{h} {t.label}" for h, t in zip(headers, shares, strict=True) if h != t.label]
    return Table(
        "compare_importance",
        title,
        frame.rename_axis("Predictor").reset_index(),
        "A predictor's effect is the root mean square change in the forecast when it is set to its "
        "mean, over all a run's refits; each run's shares sum to one. A run that lacked the "
        f"predictor has no entry.{left_out}" + (f" The runs: {'; '.join(key)}." if key else ""),
        dict.fromkeys(headers, ".1%"),
        source="Gu, Kelly and Xiu (2020)",
    )


def different_forecasts(
    trials: Sequence[Trial], most: int = MOST_MODELS
) -> tuple[list[Trial], str]:
    """A sample's first run of each forecast, the most accurate if many; and a note on the rest."""
    losses = _losses(trials)
    first = search.distinct(losses)[0]
    note = ""
    if len(first) < len(trials):
        note += " Of runs with the same forecasts, the first stands for all."
    if len(first) > most:
        note += f" These are the {most} most accurate of {len(first)}, which flatters them."
        first = np.sort(first[losses[:, first].mean(0).argsort(kind="stable")[:most]])
    return [trials[position] for position in first], note


def _headers(trials: Sequence[Trial]) -> list[str]:
    """The runs' labels if they can head columns, and otherwise numbers."""
    names = [trial.label for trial in trials]
    if max(map(len, names)) <= LONGEST_HEADER and not {"Run", "Predictor"} & set(names):
        return names
    return [f"({number})" for number in range(1, len(names) + 1)]


def _keys(trial: Trial, number: int, samples: Samples) -> dict[str, str]:
    return {"Run": trial.label} | ({"Sample": str(number)} if len(samples) > 1 else {})


def _apart(samples: Samples) -> str:
    return " Runs on different assets or returns form separate samples." if len(samples) > 1 else ""


def _losses(trials: Sequence[Trial]) -> Floats:
    return np.column_stack([t.scored["squared_error"] / t.scored["known"] for t in trials])
