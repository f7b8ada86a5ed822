"""The interface of data sources."""

from abc import abstractmethod
from typing import ClassVar

from premia.core.component import Component
from premia.core.panel import Panel


class Source(Component):
    group: ClassVar[str] = "data"
    simulated: ClassVar[bool] = False

    @abstractmethod
    def load(self, seed: int) -> Panel:
        """The raw panel: characteristics and macro series as they came, NaN where missing."""
