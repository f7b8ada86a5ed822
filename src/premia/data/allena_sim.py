"""The four simulated markets of Allena (2023), eq. 49-53."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from premia.core.arrays import MONTH, Floats
from premia.core.choice import Choice
from premia.core.component import register
from premia.core.panel import DataSummary, Panel
from premia.core.source import Source
from premia.data.memory import simulated_matrix
from premia.data.ranks import scaled_ranks

VOLATILITY = 0.05  # of each factor, and of each stock's own noise
MACRO_PERSISTENCE = 0.95
_WORKING_BYTES = 8  # for each value, beside the panel: the series that is ranked


@register("allena_sim")
class AllenaSim(Source):
    """The simulated markets of Allena (2023), eq. 49-53, with a known premium.

    Model 1 is linear and Model 3 `nonlinear`; Models 2 and 4 are those with `correlated`.
    """

    simulated: ClassVar[bool] = True

    nonlinear: bool = True
    """The premium of eq. 53, not the linear one of eq. 52."""
    correlated: bool = False
    """Put three factors in the residuals."""
    assets: int = Field(default=200, ge=2, le=100_000)
    """How many assets each month has; up to 100,000."""
    months: int = Field(default=180, ge=2, le=3000)
    """The sample's length; up to 3,000."""
    characteristics: int = Field(default=180, ge=3, le=5000)
    """How many there are, up to 5,000; only the first three matter."""

    @classmethod
    def numbered(cls, model: int, **size: int) -> Self:
        """The paper's Model 1, 2, 3 or 4."""
        return cls.model_validate({"nonlinear": model > 2, "correlated": model % 2 == 0, **size})

    def load(self, seed: int) -> Panel:
        rng = np.random.default_rng(seed)
        x = simulated_matrix(self.assets, self.months, self.characteristics, _WORKING_BYTES)
        persistence = rng.uniform(0.9, 1, self.characteristics)
        latent = _autoregression(rng, persistence, (self.months, self.assets, len(persistence)))
        c = x.reshape(latent.shape)
        for month, values in enumerate(latent):
            c[month] = scaled_ranks(values) * (self.assets / (self.assets + 1))  # eq. 50
        macro = _autoregression(rng, np.array([MACRO_PERSISTENCE]), (self.months, 1))  # eq. 51

        betas = c[:, :, :3].astype(np.float64)
        c1, c2, c3 = np.moveaxis(betas, 2, 0)
        if self.nonlinear:
            truth = 0.04 * c1**2 + 0.03 * c1 * c2 + 0.012 * np.sign(c3 * macro)  # eq. 53
        else:
            truth = 0.02 * (c1 + c2 + c3)  # eq. 52
        returns = truth + rng.normal(0, VOLATILITY, truth.shape)
        if self.correlated:
            returns += np.einsum("tik,tk->ti", betas, rng.normal(0, VOLATILITY, (self.months, 3)))

        names = tuple(f"c{number + 1}" for number in range(self.characteristics))
        return Panel(
            months=np.datetime64("2000-01") + MONTH * np.arange(self.months),
            offsets=np.arange(self.months + 1) * self.assets,
            asset=np.tile(np.arange(self.assets), self.months),
            asset_names=np.array([f"S{number:05}" for number in range(self.assets)]),
            x=x,
            names=names,
            target=returns.ravel(),
            realized=returns.ravel().copy(),
            truth=truth.ravel(),
            ret=np.r_[np.full(self.assets, np.nan), returns[:-1].ravel()],
            macro=macro,
            macro_names=("x",),
            factors=np.zeros((self.months, 0)),
            interactions=True,  # eq. 49: z = (1, x) times c
            choice=Choice(trusted=("ret", *names, "x")),  # drawn before their returns
            summary=DataSummary(
                label=f"Allena's simulated Model {1 + 2 * self.nonlinear + self.correlated}"
            ),
        )


def _autoregression(rng: np.random.Generator, rho: Floats, shape: tuple[int, ...]) -> Floats:
    """Stationary AR(1) series of unit variance, with time on the first axis."""
    series = rng.standard_normal(shape)
    for t in range(1, len(series)):
        series[t] = rho * series[t - 1] + np.sqrt(1 - rho**2) * series[t]
    return series
