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
    """Where a panel comes from: the `data` group.

    `load` gives the data raw. The run then vets, screens and transforms it as it does a file.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from premia import api
    >>> class Noise(api.Source):
    ...     assets: int = 20
    ...
    ...     def load(self, seed):
    ...         dates = pd.date_range("2000-01-31", periods=60, freq="ME")
    ...         rows = pd.MultiIndex.from_product([dates, range(self.assets)])
    ...         draws = np.random.default_rng(seed).normal(0, 0.05, (len(rows), 2))
    ...         frame = pd.DataFrame(draws, rows, ["ret", "value"])
    ...         frame = frame.rename_axis(["date", "asset"]).reset_index()
    ...         return api.panel_from_frame(frame, returns="excess")
    >>> panel = Noise().load(seed=0)
    >>> panel.n_months, panel.names
    (60, ('value',))
    """

    group: ClassVar[str] = "data"
    simulated: ClassVar[bool] = False
    """Whether the seed makes up the data. Every result is then stamped as simulated."""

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
