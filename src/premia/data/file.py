"""A user's own panel, from a file."""

import codecs
from typing import Self

from pydantic import field_validator, model_validator

from premia.core.component import File, register
from premia.core.panel import Panel
from premia.core.source import Source
from premia.data.options import Layout, Name


@register("file")
class PanelFile(Layout, Source):
    """CSV (also compressed), Parquet, Stata or Excel; long or wide."""

    path: File
    """Your panel. See docs/data.md."""
    sheet: Name | None = None
    """Of a workbook; null takes the first that holds a table."""
    encoding: str = "utf-8"
    """Of a text file."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            return codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(str(error)) from error

    @model_validator(mode="after")
    def _declares_returns(self) -> Self:
        self.is_total(has_factors=bool(self.factors))
        return self

    def load(self, seed: int) -> Panel:
        from premia.data.reading.formats import open_table
        from premia.data.reading.generic import read_panel

        return read_panel(open_table(self.path, self.encoding, self.sheet), self)
