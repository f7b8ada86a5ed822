"""The keys that `model=coco` and `risk=coco` share."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from premia.core.component import Grid, Settings

Kernel = Literal["cosine", "gaussian", "laplace", "inverse_multiquadric"]
SolverName = Literal["admm", "clarabel", "scs"]


class CocoSettings(Settings):
    kernel: Kernel = "cosine"
    bandwidth: Grid[PositiveFloat] = (1.0,)
    # The program has rank^2 / 2 unknowns, and its Hessian the square of that.
    rank: Grid[Annotated[int, Field(ge=1, le=100)]] = (40,)
    tolerance: Annotated[float, Field(ge=0, lt=1)] = 0.0
    basis: Literal["auto", "pivots"] = "auto"
    idiosyncratic: Literal["isotropic", "kernel"] = "isotropic"
    idiosyncratic_rank: Annotated[int, Field(ge=1, le=20)] = 10
    idiosyncratic_floor: Grid[Annotated[float, Field(gt=0, le=1)]] = (0.4,)
    lambda_sy: Grid[NonNegativeFloat] = (0.001, 0.003)
    lambda_id: Grid[NonNegativeFloat] = (0.0,)
    characteristic_weight: NonNegativeFloat = 0.25
    industry_weight: NonNegativeFloat = 0.125
    macro_weight: NonNegativeFloat = 0.0
    solver: SolverName = "admm"
