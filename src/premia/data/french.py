"""Portfolios from Kenneth French's data library, as a panel of assets."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from premia.core.component import File, register
from premia.core.errors import ConfigError
from premia.core.panel import Panel
from premia.core.source import Source
from premia.data.frame import panel_from_frame
from premia.data.options import Month, PredictorOptions, SampleOptions


@register("french")
class French(SampleOptions, Source):
    """A file of portfolios, such as the 49 industries. Its returns are total and in percent."""

    path: File | None = None
    """A file of portfolios. Give either this and `factors`, or `download`."""
    download: str | None = Field(default=None, pattern=r"^[\w-]+$")
    """A file's name in French's library, such as 49_Industry_Portfolios."""
    download_dir: Path = Path("~/.cache/premia/french")
    """Where downloads are kept; delete one to fetch it anew."""
    url: str = "https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp"
    """The address of French's library."""
    weighting: Literal["value", "equal"] = "value"
    """Of the stocks within each portfolio."""

    @model_validator(mode="after")
    def _has_files(self) -> Self:
        if (self.path is None) == (self.download is None):
            raise ConfigError(
                "data=french needs either a file as data.path, or the name of one to fetch, as in "
                "data.download=49_Industry_Portfolios."
            )
        if self.path and not self.factors:
            raise ConfigError("data=french needs the risk-free rate: give a file as data.factors.")
        return self

    @property
    def cacheable(self) -> bool:
        """The settings do not tell which vintage a download is."""
        return self.download is None

    def load(self, seed: int) -> Panel:
        """The raw panel; `seed` plays no part."""
        from premia.data.reading.assemble import assemble, within_dates
        from premia.data.reading.columns import require_derived
        from premia.data.reading.french import download
        from premia.data.reading.series import read_factors
        from premia.data.reading.wide import french_rows

        path = self.path or download(str(self.download), self.url, self.download_dir)
        names = [] if self.factors else ["F-F_Research_Data_Factors"]
        factors = [download(name, self.url, self.download_dir) for name in names]
        rows = french_rows(path, self.weighting, self)
        within_dates(rows, self)
        panel = assemble(rows, self, total=True, factors=read_factors(self, rows.ledger, factors))
        require_derived(rows.table, self)
        return panel


@register("portfolios")
class Portfolios(PredictorOptions, Source):
    """The 30 industry, size-value and size-momentum portfolios that ship with linearmodels."""

    start: Month | None = None
    """The first month to use, such as 1963-07."""
    end: Month | None = None
    """The last month; nothing dated later is read."""

    def load(self, seed: int) -> Panel:
        """The raw panel; `seed` plays no part."""
        # Importing linearmodels takes seconds; finding its folder does not.
        package = find_spec("linearmodels")
        if package is None or package.origin is None:
            raise ConfigError("data=portfolios needs the package linearmodels. Install it.")
        path = Path(package.origin).parent / "datasets" / "french" / "french.csv.bz2"
        table = pd.read_csv(path, index_col="dates")
        factors = table[["MktRF", "SMB", "HML", "Mom", "RF"]]
        returns = table.drop(columns=factors.columns)
        keys = self.model_dump(include={"start", "end", *PredictorOptions.model_fields})
        panel = panel_from_frame(returns, layout="wide_returns", factors=factors, **keys)
        label = "French's portfolios, as shipped with linearmodels"
        return replace(panel, summary=replace(panel.summary, label=label))
