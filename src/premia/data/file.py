"""A user's own panel, from a file."""

from typing import Self

from pydantic import model_validator

from premia.core.component import File, register
from premia.core.panel import Panel
from premia.core.source import Source
from premia.data.options import Layout


@register("file")
class PanelFile(Layout, Source):
    """Your own returns or prices: long or wide; monthly, weekly or daily."""

    path: File
    """CSV, Parquet, Feather, Stata, SAS or Excel, or a folder of such files. See docs/data.md."""

    @model_validator(mode="after")
    def _declares_returns(self) -> Self:
        self.is_total(has_factors=bool(self.factors))
        return self

    def load(self, seed: int) -> Panel:
        """The raw panel; `seed` plays no part."""
        from premia.data.reading.generic import read_panel

        return read_panel(self.path, self)
