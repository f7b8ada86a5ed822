"""A linear model whose coefficients are shrunk by their own sampling error, with nothing to tune.

Validation months are too few and too noisy to choose a penalty well, and they are lost to
training. Here the training months alone say how large the true coefficients are.
"""

from dataclasses import dataclass

import numpy as np

from premia.core import design
from premia.core.arrays import Floats, Ints, Mask
from premia.core.component import register
from premia.core.errors import FitError
from premia.core.lowrank import LowRank, square_root
from premia.core.model import Coefficients, Fit, Model, Summary, Window
from premia.core.moments import Moments
from premia.core.panel import Panel
from premia.core.partialled import inverse_root

_INTERCEPT, _MACRO, _CHARACTERISTIC, _INDUSTRY, _INTERACTION = range(5)
_PRIOR_DOF = 2  # tails this heavy let a few strong predictors stand among many idle ones
_SWEEPS = 25


@dataclass(frozen=True)
class EmpiricalBayesFit(Fit):
    """The posterior of the slopes: its mean `beta`, and a root of its covariance."""

    names: tuple[str, ...]
    beta: Floats
    root: Floats  # of the posterior covariance
    level: Mask  # the intercept and the macro series, which move every asset alike
    effective_predictors: float

    def predict(self, month: Panel) -> Floats:
        return self._project(month, self.beta)

    def error(self, month: Panel) -> LowRank:
        """The posterior covariance of one month's premiums."""
        return LowRank.from_loadings(self._project(month, self.root))

    def summary(self) -> Summary:
        return {"effective_predictors": self.effective_predictors}

    def coefficients(self) -> Coefficients:
        return Coefficients(self.names, self.beta, np.linalg.norm(self.root, axis=1))

    def _project(self, month: Panel, coefficients: Floats) -> Floats:
        values = design.project(month, coefficients)
        level = np.r_[1.0, month.macro[0]] @ coefficients[self.level]
        values += level - _precisions(month) @ values / month.n_rows
        return values


@register("empirical_bayes")
class EmpiricalBayes(Model):
    """Weighted least squares within each month, then the posterior under a prior fitted to it.

    The likelihood is that of the month-clustered sandwich, so a slope that swings from month to
    month is shrunk more than a steady one of the same size.
    """

    def fit(self, window: Window) -> EmpiricalBayesFit:
        products, kinds = window.train.monthly(_within_products), _kinds(window.train)
        moments = Moments(products, products[:, 0, 0], design.terms(window.train))
        if np.count_nonzero(moments.counts) < 2:
            raise FitError("empirical_bayes needs two or more training months: raise split.train.")
        information, evidence, unit = _likelihood(moments, kinds <= _MACRO)
        covariance = _posterior_covariance(information, evidence, kinds)
        return EmpiricalBayesFit(
            names=("intercept", *design.predictor_names(window.train)),
            beta=unit * (covariance @ evidence),
            root=unit[:, None] * square_root(covariance),
            level=kinds <= _MACRO,
            effective_predictors=float((covariance * information).sum() - 1),
        )


def _precisions(month: Panel) -> Floats:
    """1 / ivol^2 with a mean of one. An ivol is held within half and twice the month's median."""
    if month.ivol is None or not (known := month.ivol > 0).any():
        return np.ones(month.n_rows)
    relative = np.where(known, month.ivol / np.median(month.ivol[known]), 1).astype(np.float64)
    weights: Floats = relative.clip(0.5, 2) ** -2
    return weights / float(weights.mean())


def _within_products(month: Panel) -> Floats:
    """A monthly statistic: `base_products`, weighted, with the predictors centred in the month."""
    month = month.keep(~np.isnan(month.target))
    rows = np.empty((month.n_rows, design.base_width(month) + 1))
    if month.n_rows:
        weights, x = _precisions(month), rows[:, 1:-1]
        x[:, : len(month.names)] = month.x
        if month.industry is not None:
            x[:, len(month.names) :] = month.industry[:, None] == range(len(month.industry_names))
        x -= np.where(np.ptp(x, axis=0) > 0, weights @ x / month.n_rows, x[0])
        rows[:, 0], rows[:, -1] = 1, month.target
        rows *= np.sqrt(weights)[:, None]
    return rows.T @ rows


def _kinds(panel: Panel) -> Ints:
    """What each column of Z is. Columns of one kind share a prior."""
    base, *by_series = design.terms(panel)
    own = np.where(base.columns <= len(panel.names), _CHARACTERISTIC, _INDUSTRY)
    products = [np.where(term.columns == 0, _MACRO, _INTERACTION) for term in by_series]
    return np.concatenate([[_INTERCEPT], own[1:], *products])


def _likelihood(moments: Moments, level: Mask) -> tuple[Floats, Floats, Floats]:
    """H S^-1 H and H S^-1 Z'r for predictors of unit size, and the factor that makes them so."""
    total, rows, months = moments.total(), moments.counts.sum(), np.count_nonzero(moments.counts)
    size = np.sqrt(np.diag(total)[:-1] / rows)
    unit = 1 / np.where(size > 0, size, np.inf)
    gram, cross = total[:-1, :-1] * np.outer(unit, unit), total[:-1, -1] * unit
    root = inverse_root(gram)
    inverse, rank = root @ root.T, root.shape[1]
    scores = moments.scores(unit * (inverse @ cross)) * unit
    # S has a rank below the number of months, so it is shrunk to what equal noise in every
    # direction would give. The market's noise is far larger than a slope's, and is kept apart.
    sample, noise = scores.T @ scores, np.empty(len(gram))
    for part in (level, ~level):
        noise[part] = (inverse * sample)[part].sum() / max((inverse * gram)[part].sum(), 1)
    # Least squares fits away rank / rows of the noise, and in a tiny panel all of it.
    noise = np.sqrt(noise + rank / rows * total[-1, -1] / rows)
    share = rank / (rank + months)
    whiten = inverse_root((1 - share) * sample + share * gram * np.outer(noise, noise))
    whitened = gram @ whiten
    return whitened @ whitened.T, whitened @ (cross @ whiten), unit


def _posterior_covariance(information: Floats, evidence: Floats, kinds: Ints) -> Floats:
    """Under prior variances that MacKay's fixed point fits, each near the scale of its kind."""
    informed = np.diag(information) > 0
    sampling = informed / np.where(informed, np.diag(information), 1)
    # One imagined coefficient, as large as its error, keeps a scale from collapsing to zero.
    imagined = np.bincount(kinds, sampling) / np.bincount(kinds, informed).clip(1) + 1e-30
    scale, variances = imagined, imagined[kinds]
    for _ in range(_SWEEPS):
        variances[kinds == _INTERCEPT] = 1e8 * imagined[_INTERCEPT]  # as good as flat
        outer = np.sqrt(np.outer(variances, variances))
        covariance: Floats = np.linalg.inv(np.eye(len(kinds)) + information * outer) * outer
        squares, learned = (covariance @ evidence) ** 2, (covariance * information).sum(1)
        expected = np.bincount(kinds, learned * variances) + scale
        scale = scale * (np.bincount(kinds, squares) + imagined) / expected
        variances = (squares + _PRIOR_DOF * scale[kinds]) / (learned + _PRIOR_DOF)
    return covariance
