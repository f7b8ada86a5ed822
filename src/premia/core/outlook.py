"""What the record so far says of a forecast: how much of it comes true, and how long it lasts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from premia.core.arrays import Floats


@dataclass(frozen=True)
class Outlook:
    """The differences between premiums as `signals @ slopes`, and how those signals fade.

    `signals` (assets x k) are the characteristics and the part of the forecast that they leave
    over, standardised. Next month's are expected to be `signals @ transition`. `slopes` rebuild
    the forecast, with each part scaled by what past out-of-sample returns have confirmed of it.
    """

    signals: Floats
    slopes: Floats
    transition: Floats

    def later(self, months: int) -> Self:
        """What is left of the forecast after that many months."""
        return replace(self, slopes=np.linalg.matrix_power(self.transition, months) @ self.slopes)

    def premiums(self, months: float = 1) -> Floats:
        """Each asset's monthly premium over the average asset's, while a position is held.

        A position lasts `months` on average, and is as likely to end in any month as in the last.
        So the premium d months on has the weight (1 - 1 / months)^d / months, as in Garleanu and
        Pedersen's aim portfolio.
        """
        fading = months * np.eye(len(self.slopes)) - (months - 1) * self.transition
        return self.signals @ np.linalg.solve(fading, self.slopes)
