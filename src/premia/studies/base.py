"""The interface of studies."""

from abc import abstractmethod
from typing import ClassVar

from premia.core.component import Component
from premia.core.services import Progress
from premia.report.page import Section


class Study(Component):
    """Runs in place of a backtest, on simulated data, and gives the sections of its report."""

    group: ClassVar[str] = "study"

    @abstractmethod
    def run(self, seed: int, progress: Progress) -> list[Section]: ...
