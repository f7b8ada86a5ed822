"""`uncertainty=clustered` for networks. Torch is imported only when it runs."""

from premia.core.estimation import Errors, Fitted


def network_errors(fitted: Fitted) -> Errors:
    """The month-clustered sandwich of the linearised network."""
    from premia.uncertainty.network_sandwich.errors import estimate

    return estimate(fitted)
