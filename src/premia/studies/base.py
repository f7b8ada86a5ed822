"""The interface of studies."""

from abc import abstractmethod
from typing import ClassVar

from premia.api import Experiment
from premia.core.component import Component
from premia.core.services import Cache, Progress
from premia.report.page import Section


class Study(Component):
    """Runs in place of a backtest, on a known truth, and gives the sections of its report."""

    group: ClassVar[str] = "study"
    uses_experiment: ClassVar[bool] = True
    """Whether its results depend on the run's data, model and other components."""

    @abstractmethod
    def sections(
        self, experiment: Experiment, cache: Cache | None, progress: Progress
    ) -> list[Section]:
        """Run the study. `experiment` is the backtest that it replaces."""


class Simulation(Study):
    """A study that makes its own data and chooses its own models."""

    uses_experiment: ClassVar[bool] = False

    def sections(
        self, experiment: Experiment, cache: Cache | None, progress: Progress
    ) -> list[Section]:
        """Only the seed comes from `experiment`."""
        return self.run(experiment.seed, progress)

    @abstractmethod
    def run(self, seed: int, progress: Progress) -> list[Section]:
        """Run the study."""
