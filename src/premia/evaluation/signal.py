"""Does one column add anything? Its own sorts, its slopes, and the model with and without it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.core.sharpe import sharpe
from premia.evaluation.inference import (
    FEWEST_MONTHS,
    LEVEL,
    diebold_mariano,
    factor_alpha,
    newey_west_se,
    sharpe_gap,
    two_sided_p,
)
from premia.evaluation.returns import Returns, label
from premia.evaluation.signal_series import GROUPS, NEIGHBOURS
from premia.evaluation.table import Format, Table, Unavailable, p_value
from premia.evaluation.verdicts import p_text

OWN_SORT = "signal_hl"
_SLOPES = {
    "alone": "Alone",
    "controlled": "With the other predictors",
    "curvature": "Its square, with itself and the others",
}
_FORMATS: dict[str, Format] = {
    "p": p_value,
    "Mean": ".2%",
    "Slope": ".3%",
    "Standard error": ".3%",
    "Alpha": ".2%",
}


@dataclass(frozen=True)
class SignalTest:
    """The tests of a run that was given `signal=COLUMN`."""

    record: Record

    @classmethod
    def of(cls, record: Record) -> "SignalTest | None":
        """None for any other run."""
        return cls(record) if "signal" in record.diagnostics else None

    @property
    def question(self) -> str:
        """As a heading."""
        return f"Does {self.record.config['signal']} add anything?"

    @cached_property
    def clark_west(self) -> tuple[float, float]:
        """The statistic and its one-sided p-value; NaN if the forecasts never differ."""
        t, p = diebold_mariano(self.record.diagnostics["signal_losses"]["adjusted"].to_numpy(float))
        return t, p / 2 if t > 0 else 1 - p / 2

    @cached_property
    def slope_p(self) -> float:
        """For no slope and no curvature given the other predictors, by Bonferroni's bound."""
        values = [_mean_test(self._own.get(name))["p"] for name in ("controlled", "curvature")]
        known = [p for p in values if not np.isnan(p)]
        return min(min(known) * len(known), 1.0) if known else np.nan

    @property
    def useful(self) -> bool:
        """Both tests must pass, so a useless column is called useful less often than `LEVEL`."""
        return bool(self.clark_west[1] < LEVEL and self.slope_p < LEVEL)

    def metrics(self) -> dict[str, float]:
        """For `metrics.json`."""
        return {
            "signal/useful": float(self.useful),
            "signal/clark_west_p": self.clark_west[1],
            "signal/slope_p": self.slope_p,
        }

    def verdict(self) -> str:
        """The answer, with the two tests that decide it and the gain after costs."""
        if len(self.record.diagnostics["signal_losses"]) < FEWEST_MONTHS:
            return f"It cannot be told: the tests need {FEWEST_MONTHS} test months."
        forecasts, slope = self.clark_west[1], self.slope_p
        first = "It does not change the model's forecasts"
        if not np.isnan(forecasts):
            improves = "improves" if forecasts < LEVEL else "does not significantly improve"
            first = f"It {improves} the model's forecasts (Clark-West, {p_text(forecasts)})"
        second = "the other predictors leave it no slope to estimate"
        if not np.isnan(slope):
            has = "a significant" if slope < LEVEL else "no significant"
            second = f"it has {has} effect given the other predictors ({p_text(slope)})"
        split = (forecasts < LEVEL) != (slope < LEVEL)
        answer = "Yes" if self.useful else "Not clearly" if split else "No"
        text = f"{answer}. {first}, {'but' if split else 'and'} {second}."
        for main in self._gains.dropna(subset=["With", "Without"]).head(1).itertuples():
            text += (
                f" After costs, {main.Portfolio!s} has a Sharpe ratio of {main.With:z.2f} with it "
                f"and {main.Without:z.2f} without."
            )
        return text

    def sorts(self) -> Table:
        """The mean return of each group, and of the highest less the lowest."""
        rows = []
        for prefix, weights in (("ew", "Equal"), ("vw", "Value")):
            if f"{prefix}1" in self._own:
                legs = {str(g): self._own[f"{prefix}{g}"] for g in range(1, GROUPS + 1)}
                legs["High - low"] = self._own[f"{prefix}_spread"]
                rows += [{"Weights": weights, "Group": g, **_mean_test(r)} for g, r in legs.items()]
        if not rows:
            raise Unavailable("The signal's sorts", "it never varies between assets")
        note = (
            f"Mean monthly excess returns of {GROUPS} groups, lowest values first, before costs. "
            f"{self._all_months}"
        )
        frame = pd.DataFrame(rows).dropna(subset="Mean")
        return Table("signal_sorts", "Sorts on the signal", frame, note, _FORMATS)

    def slopes(self) -> Table:
        """Fama and MacBeth's means of monthly cross-sectional slopes."""
        rows = [{"Regressor": k, **_mean_test(self._own.get(name))} for name, k in _SLOPES.items()]
        note = (
            "Means of monthly regressions of returns on the transformed signal. The other "
            f"predictors are the characteristics and industries. {self._all_months}"
        )
        frame = pd.DataFrame(rows).rename(columns={"Mean": "Slope"})
        return Table("signal_slopes", "Fama-MacBeth slopes", frame, note, _FORMATS)

    def accuracy(self) -> Table:
        """The same model with and without the column, on the same rows."""
        losses = self.record.diagnostics["signal_losses"]
        sums = losses[["with", "without", "zero"]].mul(losses["known"], axis=0).sum()
        row = {f"R-squared {name}": 1 - sums[name] / sums["zero"] for name in ("with", "without")}
        row |= dict(zip(("Clark-West t", "p"), self.clark_west, strict=True))
        note = (
            "Out-of-sample R-squared against zero, over the test months. Clark and West's "
            "one-sided test is on monthly means, with Newey-West errors."
        )
        formats = _FORMATS | dict.fromkeys(["R-squared with", "R-squared without"], ".3%")
        title = "The model with and without the signal"
        return Table("signal_accuracy", title, pd.DataFrame([row]), note, formats)

    def spanning(self) -> Table:
        """The alpha of the signal's own spread against factors and against similar sorts."""
        factors = self.record.factors.set_index("date").dropna(axis=1, how="all")
        others = self.record.diagnostics["signal_neighbours"].set_index("date").fillna(0)
        sets = {"The factors": factors, "Sorts on the nearest characteristics": others}
        sets = {name: frame for name, frame in sets.items() if len(frame.columns)}
        sets |= {"Both": factors.join(others)} if len(sets) > 1 else {}
        rows = []
        for name, frame in sets.items() if "ew_spread" in self._own else ():
            both = pd.concat([self._own["ew_spread"], frame], axis=1, join="inner").dropna()
            if len(both) >= FEWEST_MONTHS + len(frame.columns):
                fit = factor_alpha(both.to_numpy()[:, 0], both.to_numpy()[:, 1:])
                test = {"t": fit.t, "p": two_sided_p(fit.t, len(both)), "R-squared": fit.explained}
                rows.append({"Against": name, "Alpha": fit.alpha, **test, "Months": len(both)})
        if not rows:
            raise Unavailable("The spanning test", "it needs factors or other characteristics")
        note = (
            "The monthly alpha of the equal-weighted high less low, before costs. The nearest "
            f"characteristics are the {NEIGHBOURS} at most that correlate most with the signal."
        )
        return Table("signal_spanning", "Spanning test", pd.DataFrame(rows), note, _FORMATS)

    def gains(self) -> Table:
        """What the column adds to each portfolio after costs."""
        note = (
            "Yearly Sharpe ratios after costs, when the model has the signal and when it has not, "
            "and the mean monthly gain. p is Ledoit and Wolf's test of equal Sharpe ratios."
        )
        formats = _FORMATS | {"Gain": ".2%"}
        return Table("signal_gains", "The gain after costs", self._gains, note, formats)

    @cached_property
    def _gains(self) -> pd.DataFrame:
        full = Returns.of(self.record).net
        returns = self.record.diagnostics["signal_without"]
        without = Returns.of(replace(self.record, returns=returns)).net if len(full) else full
        rows = []
        for name in full.columns[~full.columns.str.startswith(OWN_SORT)]:
            ours, theirs = full[name].to_numpy(), without[name].to_numpy()
            gain = (ours - theirs).mean() if len(ours) else np.nan
            rows.append(
                [label(name), sharpe(ours), sharpe(theirs), gain, sharpe_gap(ours, theirs)[1]]
            )
        return pd.DataFrame(rows, columns=["Portfolio", "With", "Without", "Gain", "p"])

    @cached_property
    def _own(self) -> pd.DataFrame:
        return self.record.diagnostics["signal"].set_index("date")

    @property
    def _all_months(self) -> str:
        return f"Nothing is fitted, so all {len(self._own)} months count. Errors are Newey-West."


def _mean_test(series: "pd.Series[float] | None") -> dict[str, float]:
    values = np.zeros(0) if series is None else series.dropna().to_numpy(float)
    t, p = diebold_mariano(values)
    mean = values.mean() if len(values) else np.nan
    return {"Mean": mean, "Standard error": newey_west_se(values), "t": t, "p": p}
