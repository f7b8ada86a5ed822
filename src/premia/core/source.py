"""The interface of data sources."""

from abc import abstractmethod
from typing import ClassVar

from premia.core.component import Component
from premia.core.fingerprint import reads_files
from premia.core.panel import Panel


class Source(Component):
    group: ClassVar[str] = "data"
    simulated: ClassVar[bool] = False

    @property
    def cacheable(self) -> bool:
        """Whether the settings and the files they name decide the panel. A database's do not."""
        return self.simulated or reads_files(self)

    @abstractmethod
    def load(self, seed: int) -> Panel:
        """The raw panel: characteristics and macro series as they came, NaN where missing."""
