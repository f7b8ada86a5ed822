"""The keys that `model=coco` and `risk=coco` share."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from premia.core.component import Grid, Settings

Kernel = Literal["cosine", "gaussian", "laplace", "inverse_multiquadric"]
SolverName = Literal["admm", "clarabel", "scs"]


class CocoSettings(Settings):
    """The keys that `model=coco` and `risk=coco` share."""

    kernel: Kernel = "cosine"
    """The kernel on the covariates."""
    bandwidth: Grid[PositiveFloat] = (1.0,)
    """Of all kernels but the cosine, on the scale of the weights below."""
    rank: Grid[Annotated[int, Field(ge=1, le=100)]] = (40,)
    """m, the number of factors; capped at the kernel's rank.

    The program has rank^2 / 2 unknowns, and its Hessian the square of that.
    """
    tolerance: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Stop short of the rank at this share of the trace that the market factor leaves."""
    basis: Literal["auto", "pivots"] = "auto"
    """`auto` takes eigenvectors for the cosine kernel; `pivots` is the others' pivoted Cholesky."""
    idiosyncratic: Literal["isotropic", "kernel"] = "isotropic"
    """`isotropic` is one variance for all assets; `kernel` a function of the covariates."""
    idiosyncratic_rank: Annotated[int, Field(ge=1, le=20)] = 10
    """Features of the kernel variance."""
    idiosyncratic_floor: Grid[Annotated[float, Field(gt=0, le=1)]] = (0.4,)
    """The least kernel variance, as a share of the isotropic one."""
    lambda_sy: Grid[NonNegativeFloat] = (0.001, 0.003)
    """Trace penalty on the systematic part, in units of the mean squared return."""
    lambda_id: Grid[NonNegativeFloat] = (0.0,)
    """The same on the idiosyncratic part."""
    characteristic_weight: NonNegativeFloat = 0.25
    """The characteristics' typical length among the covariates; the constant's is 1."""
    industry_weight: NonNegativeFloat = 0.125
    """The industries' typical length among the covariates."""
    macro_weight: NonNegativeFloat = 0.0
    """The same for macro series and their interactions, which overfit 96 months; try 0.01."""
    solver: SolverName = "admm"
    """clarabel and scs solve the statement in cvxpy."""
