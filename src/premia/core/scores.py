"""Scores of a predicted mean and covariance, shared by tuning and evaluation."""

import numpy as np

from premia.core.arrays import Floats, Mask
from premia.core.lowrank import LowRank


def dawid_sebastiani(returns: Floats, mean: Floats, covariance: LowRank) -> float:
    """log det Sigma + (x - mu)' Sigma^-1 (x - mu); lower is better."""
    error = returns - mean
    return covariance.logdet() + float(error @ covariance.solve(error))


def second_moment_error(returns: Floats, mean: Floats, covariance: LowRank) -> float:
    """|x x' - Sigma - mu mu'|_F^2, without an N x N matrix."""
    root = np.column_stack([covariance.loadings, mean]).astype(np.float64)
    diagonal = covariance.diagonal.astype(np.float64)
    systematic = (
        (returns @ returns) ** 2 - 2 * np.sum((returns @ root) ** 2) + np.sum((root.T @ root) ** 2)
    )
    unexplained = returns**2 - np.einsum("ik,ik->i", root, root)
    return float(systematic + diagonal @ (diagonal - 2 * unexplained))


def among(covariance: LowRank, rows: Mask) -> LowRank:
    """The covariance of the marked assets, in float64: those whose return can be scored."""
    return LowRank(
        covariance.loadings[rows].astype(np.float64, copy=False),
        covariance.diagonal[rows].astype(np.float64, copy=False),
    )
