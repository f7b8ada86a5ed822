"""Do the errors hold on my data? Premiums planted in the user's panel, under the user's model."""

from dataclasses import replace
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from premia.api import ConfigError, DataError, Experiment
from premia.backtest.threads import pinned
from premia.core.component import Many, register
from premia.core.model import Capability
from premia.core.panel import Panel
from premia.core.services import Cache, Progress
from premia.evaluation.returns import label
from premia.evaluation.table import Format, Table
from premia.report.page import Section
from premia.studies.base import Study
from premia.studies.coverage import ASSETS, BY_ASSET, CONFIDENCE, LEVELS, RELATIVE, summary, trial
from premia.studies.planted import SHAPES, plant

_USUAL = 0.95
_TOLERATED = 0.05  # of coverage, beyond twice its Monte Carlo error, before the verdict warns


@register("calibration")
class Calibration(Study):
    """Plants known premiums in the run's own panel, and counts the intervals that hold them."""

    shapes: Many[Literal["linear", "tails", "steps"]] = Field(
        default=("linear", "tails", "steps"), min_length=1
    )
    """The kinds of premium: slopes, the extremes of volatile assets, or products of dummies."""
    size: float = Field(default=0.007, ge=0, le=0.1)
    """The premium's standard deviation across assets, as a monthly decimal."""
    replications: int = Field(default=20, ge=2)
    """For each shape. Each draws a new premium and noise, and costs one refit."""
    months: int = Field(default=6, ge=1)
    """How many months each refit forecasts."""

    def sections(
        self, experiment: Experiment, cache: Cache | None, progress: Progress
    ) -> list[Section]:
        """Coverage by level, by confidence and by portfolio."""
        _check(experiment)
        with pinned(experiment.threads):
            panel = experiment.panel(cache)
            trials = self.trials(experiment, panel, progress)
        cells = summary(trials, ["shape", "subject"]).reset_index()
        subjects = cells["subject"]
        method = experiment.uncertainty.resolve(experiment.model) or experiment.uncertainty
        note = (
            f"The share of intervals that hold a premium planted in {panel.summary.label}, for "
            f"model={experiment.model.name} with uncertainty={method.name}, over "
            f"{self.replications} replications of each shape. The premium has a standard deviation "
            f"of {self.size:.2%} a month across assets, and does not drift."
        )
        tables = [
            _by_level(cells[subjects.isin([ASSETS, RELATIVE])], note),
            _at_usual_level(cells[subjects.isin(CONFIDENCE)], "Confidence"),
            _at_usual_level(cells[~subjects.isin(BY_ASSET)], "Portfolio"),
        ]
        return [Section("Calibration", tables=tables, verdict=_verdict(cells))]

    def trials(self, experiment: Experiment, panel: Panel, progress: Progress) -> pd.DataFrame:
        """`coverage.trial`'s rows for each `shape` and replication, at dates evenly spread."""
        if not panel.names:
            raise DataError(
                f"experiment=calibration plants premiums on characteristics, and "
                f"{panel.summary.label} has none. Set features.price_signals=true."
            )
        dates = [now for now in experiment.split.forecast_months(panel) if panel.month(now).n_rows]
        cases, frames = list(product(dict.fromkeys(self.shapes), range(self.replications))), []
        for done, (shape, number) in enumerate(cases, 1):
            rng = np.random.default_rng([experiment.seed, list(SHAPES).index(shape), number])
            now = dates[int((number + 0.5) / self.replications * len(dates))]
            known = panel.window(0, min(now + self.months, panel.n_months))
            planted = plant(known, SHAPES[shape], self.size, rng)
            reseeded = replace(experiment, seed=int(rng.integers(2**31)))
            frames.append(trial(reseeded, planted, now, self.months).assign(shape=shape))
            progress("Planting premiums", done, len(cases))
        return pd.concat(frames).reset_index()


def _check(experiment: Experiment) -> None:
    faults = {
        "needs standard errors. Set uncertainty=auto": (
            experiment.uncertainty.resolve(experiment.model) is None
        ),
        f"needs a model that learns from the planted returns, and model={experiment.model.name} "
        "does not. The report of its run checks its errors on real returns": (
            Capability.FIXED in experiment.model.offers
        ),
        "plants a premium for the next month alone. Set horizon=1": experiment.horizon > 1,
        "judges each portfolio in the month of its forecast. Set trading.lag=0": (
            experiment.trading.lag > 0
        ),
    }
    for fault, present in faults.items():
        if present:
            raise ConfigError(f"experiment=calibration {fault}.")


def _by_level(cells: pd.DataFrame, note: str) -> Table:
    frame = pd.concat(
        pd.DataFrame(
            {
                "Shape": cells["shape"],
                "Premium": cells["subject"],
                "Level": level,
                "Coverage": cells[level],
                "Monte Carlo error": cells[f"mc {level}"],
                **_sizes(cells),
            }
        )
        for level in LEVELS
    ).sort_index(kind="stable")
    note += " An asset's error is mostly the market's, so see also the rows without it."
    return Table("coverage_by_level", "Coverage by level", frame, note, _FORMATS)


def _at_usual_level(cells: pd.DataFrame, subject: str) -> Table:
    columns = {"Shape": cells["shape"], subject: cells["subject"], "Coverage": cells[_USUAL]}
    frame = pd.DataFrame(columns | {"Monte Carlo error": cells[f"mc {_USUAL}"], **_sizes(cells)})
    notes = {
        "Confidence": "Assets are grouped each month by |forecast| over its standard error.",
        "Portfolio": "Each portfolio's premium, for the weights that the forecasts chose.",
    }
    name = subject.lower()
    title = f"Coverage of {_USUAL:.0%} intervals by {name}"
    return Table(f"coverage_by_{name}", title, frame, notes[subject], _FORMATS)


def _sizes(cells: pd.DataFrame) -> "dict[str, pd.Series[float]]":
    return {"Real error": cells["error"], "Mean s.e. / real error": cells["ratio"]}


_FORMATS: dict[str, Format] = {
    "Level": ".0%",
    "Coverage": ".1%",
    "Monte Carlo error": ".1%",
    "Real error": ".2%",
    "Portfolio": label,
}


def _verdict(cells: pd.DataFrame) -> str:
    def span(subject: str) -> str:
        shares = cells.loc[cells["subject"] == subject, _USUAL]
        return " to ".join(dict.fromkeys(f"{share:.0%}" for share in (shares.min(), shares.max())))

    text = (
        f"{_USUAL:.0%} intervals cover {span(ASSETS)} of the assets' planted premiums, and "
        f"{span(RELATIVE)} once each month's mean is taken out."
    )
    short = cells[cells[_USUAL] + 2 * cells[f"mc {_USUAL}"] < _USUAL - _TOLERATED]
    if short.empty:
        return f"{text} No group of assets, and no portfolio, falls clearly short of 90%."
    worst = short.iloc[int(short[_USUAL].argmin())]
    return (
        f"{text} They are clearly too narrow in {len(short)} of {len(cells)} cases. The worst is "
        f"{worst[_USUAL]:.0%}, for {label(worst['subject'])} under the shape {worst['shape']}."
    )
