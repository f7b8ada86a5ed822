"""Splits each portfolio's return and predicted risk among named factors."""

from typing import Any

import numpy as np

from premia.core.arrays import Floats
from premia.core.bets import covariances_with
from premia.core.lowrank import LowRank
from premia.core.panel import Panel


def attribution(
    month: Panel, risk: LowRank, weights: dict[str, Floats], returns: Floats | None
) -> dict[str, Any]:
    """A month's rows of the table `attribution`, one for each portfolio and factor.

    With X = [1, characteristics, industries], centred, the factors' returns f are the slopes of
    the month's returns r on X. A portfolio earns (w'X_k) f_k from factor k, and the rest is
    `specific`. The same split of its covariances, Sigma w in place of r, gives each part's share
    of its variance. So the parts add up, under any risk model.
    """
    held = np.column_stack(list(weights.values()))
    x = _exposures(month)
    covariances = covariances_with(held, risk)
    earned = np.zeros(month.n_rows) if returns is None else returns
    targets = np.column_stack([earned, covariances])
    slopes = np.linalg.pinv(x.T @ x, rcond=1e-10, hermitian=True) @ (x.T @ targets)
    exposures, named = x.T @ held, 1 + len(month.names)

    def split(parts: Floats, totals: Floats) -> Floats:
        """Portfolios x factors, with the industries as one and the remainder last."""
        industries = [parts[named:].sum(axis=0)] * (month.industry is not None)
        return np.vstack([parts[:named], *industries, totals - parts.sum(axis=0)]).T

    variances = np.einsum("np,np->p", held, covariances)
    shares = split(exposures * slopes[:, 1:], variances)
    shares /= np.where(variances > 0, variances, np.nan)[:, None]
    ret = split(exposures * slopes[:, :1], earned @ held)
    factors = ["market", *month.names, *["industries"] * (month.industry is not None), "specific"]
    shown = np.full(ret.shape, np.nan)
    shown[:, :named] = exposures[:named].T
    return {
        "portfolio": np.repeat(np.array(list(weights), object), len(factors)),
        "factor": np.tile(np.array(factors, object), len(weights)),
        "exposure": shown.ravel(),
        "ret": np.nan if returns is None else ret.ravel(),
        "risk_share": shares.ravel(),
    }


def _exposures(month: Panel) -> Floats:
    """X, built in place: at paper scale each copy of it takes milliseconds."""
    named = 1 + len(month.names)
    codes = np.zeros(0, int) if month.industry is None else month.industry
    _, first, industry = np.unique(codes, return_index=True, return_inverse=True)
    place = first.argsort().argsort()  # by first appearance, an order free of the codes
    x = np.zeros((month.n_rows, named + len(first)))
    x[:, 1:named] = month.x
    x[np.arange(len(codes)), named + place[industry]] = 1
    x -= x.mean(axis=0)
    x[:, 0] = 1
    return x
