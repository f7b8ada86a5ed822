"""A finished run, in a notebook or read back from its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from premia.backtest.shelf import as_month_end
from premia.core.errors import ConfigError, DataError
from premia.core.model import Fit
from premia.core.record import Record
from premia.core.snapshot import Snapshot

if TYPE_CHECKING:
    from premia.store.comparing import Comparison

Kept = Literal["last", "all"]
"""Which months' covariances a run folder keeps."""

COEFFICIENTS = ["fit_date", "predictor", "coefficient", "se"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Results(Record):
    """The tables of `Record`, with what was fitted, the metrics and the report.

    >>> from premia import api
    >>> results = api.run("small_market", model="ols", risk="factor")
    >>> last = results.at(results.forecasts["date"].max())
    >>> best = last.mean.nlargest(10) * 0 + 0.1  # a tenth in each of the ten best
    >>> 0 < last.se(best) < last.volatility(best)
    True
    """

    fingerprint: str
    """A digest of the prepared panel."""
    timings: dict[str, float]
    """Seconds, by stage."""
    fits: Mapping[pd.Timestamp, Fit] = field(default_factory=dict)
    """Each `Fit`, by its `fit_date`. A run folder keeps their coefficients, and not the fits."""
    provenance: dict[str, dict[str, str]] = field(default_factory=dict)
    """The checksums of the run's `inputs` and `plugins`."""

    @property
    def coefficients(self) -> pd.DataFrame:
        """`fit_date`, `predictor`, `coefficient`, `se`; no rows unless the model is linear.

        A slope is in monthly return for each unit of the transformed predictor.
        """
        return self.diagnostics.get("coefficients", pd.DataFrame(columns=COEFFICIENTS))

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The numbers of `metrics.json`."""
        from premia.evaluation.metrics import metrics

        return metrics(self)

    def at(self, date: Any) -> Snapshot:
        """The forecast made at the end of the month that `date` is in, with its covariances."""
        if (date := as_month_end(date)) in self.covariances:
            return self.covariances[date]
        dates = self.forecasts["date"]
        if not (dates == date).any():
            span = f"{dates.min():%Y-%m} to {dates.max():%Y-%m}"
            raise DataError(f"No forecast was made in {date:%Y-%m}. This run's span {span}.")
        raise DataError(
            f"This run did not store the covariances of {date:%Y-%m}. "
            "Run it again with covariances=all."
        )

    def table(self, name: str) -> pd.DataFrame:
        """A table of the report, by the name of its file in `tables/`, such as "headline"."""
        from premia.report.run import report_table

        return report_table(self, name)

    def report(self, folder: str | Path, figures: Sequence[str] = ("svg",)) -> Path:
        """Write `report.html`, with `tables/` and `figures/` in the given file types beside it."""
        from premia.report.run import write_report

        write_report(self, Path(folder), figure_types=tuple(figures))
        return Path(folder) / "report.html"

    def save(self, folder: str | Path, covariances: Kept | None = None) -> Path:
        """Store a run folder, as the command does. `covariances` is by default the run's own."""
        from premia.store import save

        covariances = covariances or self.config.get("covariances", "last")
        if covariances not in ("last", "all"):
            raise ConfigError(f"covariances must be last or all (got {covariances!r}).")
        if covariances == "all" and len(self.covariances) < self.forecasts["date"].nunique():
            raise DataError(
                "These results lack earlier months' covariances: run with covariances=all."
            )
        dates = list(self.covariances)[-1:]
        last = {date: self.covariances[date] for date in dates}
        record = self if covariances == "all" else replace(self, covariances=last)
        about = {"fingerprint": self.fingerprint, "timings": self.timings, **self.provenance}
        return save(record, folder, report=True, **about)

    def __repr__(self) -> str:
        from premia.evaluation.headline import Headline

        return "SIMULATED. " * self.simulated + Headline.of(self).text()

    def _repr_html_(self) -> str:
        from premia.evaluation.headline import Headline

        return "<p><b>SIMULATED</b></p>" * self.simulated + Headline.of(self).html()


def load(folder: str | Path) -> Results:
    """The finished run that the command, or `Results.save`, stored in `folder`."""
    from premia.store import open_run

    run = open_run(Path(folder).expanduser())
    return Results(
        **vars(run.record()),
        fingerprint=run.info.fingerprint or "",
        timings=dict(run.info.timings),
        provenance={"inputs": run.info.inputs, "plugins": run.info.plugins},
    )


def compare(*runs: Any, earlier_trials: int = 0, portfolio: str | None = None) -> "Comparison":
    """Compare runs, as `premia-compare` does: results or folders, in a row, a list or by label.

    The answer has `tables`, a `verdict`, and `save(folder)` for the page. `earlier_trials` counts
    the variants that were tried and are not among the runs. `portfolio` is the one to test between
    runs; by default, each run's main one.
    """
    from premia.store.comparing import compare

    gathered = len(runs) == 1 and not isinstance(runs[0], Record | str | Path)
    return compare(runs[0] if gathered else runs, earlier_trials, portfolio)
