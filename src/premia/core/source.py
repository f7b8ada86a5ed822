"""The interface of data sources."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

from pydantic import Field

from premia.core.component import Component, Many, Settings
from premia.core.fingerprint import reads_files
from premia.core.panel import Panel


class Trust(Settings):
    """The one key that every source has, a DataFrame too."""

    trusted: Many[Annotated[str, Field(coerce_numbers_to_str=True)]] = ()
    """Columns to use though they seem to know the future, since they were known at their dates."""


class Source(Component, Trust):
    """Where a panel comes from: the `data` group."""

    group: ClassVar[str] = "data"
    simulated: ClassVar[bool] = False

    @property
    def cacheable(self) -> bool:
        """Whether the settings and the files that they name decide the panel, so it may be stored.

        A plugin may read a database, or files that no setting names, so it must say so itself.
        """
        built_in = type(self).__module__.startswith("premia.data.")
        return self.simulated or (built_in and reads_files(self))

    def keeping(self, names: Sequence[str]) -> Self:
        """This source, giving in `Panel.columns` those of the named columns that it has."""
        return self

    @abstractmethod
    def load(self, seed: int) -> Panel:
        """The raw panel: characteristics and macro series as they came, NaN where missing."""
