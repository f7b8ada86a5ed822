"""What the record so far says of a forecast: how much of it comes true, and how long it lasts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from premia.core.arrays import Floats


@dataclass(frozen=True)
class Outlook:
    """A forecast as `level + signals @ slopes`, where the signals fade as `transition` says.

    `signals` (assets x k) have a mean of zero: the characteristics, and the part of the forecast
    that they leave over. Next month's are expected to be `signals @ transition`. `confirmed` is
    the share of the differences between forecasts that past out-of-sample returns have borne out.
    """

    level: float
    signals: Floats
    slopes: Floats
    transition: Floats
    confirmed: float

    def later(self, months: int) -> Self:
        """What is left of the forecast after that many months."""
        return replace(self, slopes=np.linalg.matrix_power(self.transition, months) @ self.slopes)

    def spread(self, months: float = 1) -> Floats:
        """Each asset's premium over `level`, on average while a position is held.

        A position lasts `months` on average, and is as likely to end in any month as in the last.
        So the premium d months on has the weight (1 - 1 / months)^d / months, as in Garleanu and
        Pedersen's aim portfolio.
        """
        fading = months * np.eye(len(self.slopes)) - (months - 1) * self.transition
        return self.signals @ np.linalg.solve(fading, self.slopes)
