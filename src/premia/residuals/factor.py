"""Factor-orthogonalised residuals (Allena, eq. 5-6 and 23)."""

from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from premia.core import factors
from premia.core.arrays import Floats
from premia.core.component import Many, register
from premia.core.errors import ConfigError, FitError
from premia.core.estimation import Fitted, Residual
from premia.core.factors import Shocks
from premia.core.model import Capability, Fit, Model, Window
from premia.core.panel import Panel
from premia.core.partialled import inverse_root
from premia.core.regression import HasRegression


@register("factor")
class FactorResiduals(Residual):
    """Takes the factors' shocks out of the training targets.

    A linear model fits the loadings jointly. Any other is fitted twice, the loadings coming
    from its first residuals.
    """

    factors: Many[str] = Field(default=("mkt",), min_length=1)
    """Names of the data's factors, or slopes: the monthly slopes on the `loadings`."""
    loadings: Many[str] | None = None
    """Characteristics that loadings are linear in; null: size, book-to-market and momentum."""

    def accepts(self, model: Model) -> bool:
        return not {Capability.RISK, Capability.FIXED} & model.offers

    def fit(self, model: Model, window: Window) -> Fitted:
        shocks = self.shocks(window.train)
        if Capability.LOADINGS in model.offers:
            window = replace(window, shocks=shocks)
            fit = model.fit(window)
            assert isinstance(fit, HasRegression)
            slopes = fit.regression.coefficients[-sum(len(t.columns) for t in shocks.terms()) :]
        else:
            train = window.train
            slopes = _loading_slopes(model.fit(window), train, shocks)
            common = (shocks.loadings(train, slopes) * shocks.values[train.month_of_row]).sum(1)
            window = replace(window, train=replace(train, target=train.target - common))
            fit = model.fit(window)
        return Fitted(model, fit, window, partial(shocks.error, slopes=slopes))

    def shocks(self, train: Panel) -> Shocks:
        """Each factor's residual on m = [1, macro]. Demeaning alone would erase macro slopes."""
        if self.loadings is None:
            columns = tuple(factors.style_columns(train).values())
        else:
            columns = factors.named_columns(train, self.loadings, "residual.loadings")
        returns = np.column_stack([_returns(train, name.lower(), columns) for name in self.factors])
        known = ~np.isnan(returns).any(axis=1)
        m = np.column_stack([np.ones(train.n_months), train.macro])[known]
        root = inverse_root(m.T @ m)
        if (dof := len(m) - root.shape[1]) < 1:
            raise FitError(
                f"residual=factor has {len(m)} training months with factor returns, too few for "
                f"{len(train.macro_names)} macro series. Raise split.train."
            )
        values, basis = np.zeros_like(returns), m @ root
        values[known] = returns[known] - basis @ (basis.T @ returns[known])
        return Shocks(values, columns, values.T @ values / dof, root @ root.T)


def _returns(train: Panel, name: str, columns: tuple[int, ...]) -> Floats:
    if name in train.factor_names:
        return train.factors[:, train.factor_names.index(name)]
    if name == "mkt":
        return train.monthly(factors.market_return)
    if name == "slopes":
        return train.monthly(factors.CrossSectionalSlopes(columns))
    known = ", ".join(dict.fromkeys(["mkt", *train.factor_names, "slopes"]))
    raise ConfigError(f"residual.factors names {name}, but the data offers: {known}.")


def _loading_slopes(fit: Fit, train: Panel, shocks: Shocks) -> Floats:
    """The pooled regression of a fit's residuals on X = f (x) [1, characteristics]."""
    width = shocks.values.shape[1] * (len(shocks.columns) + 1)
    gram, cross = np.zeros((width, width)), np.zeros(width)
    for month, shock in zip(train.each_month(), shocks.values, strict=True):
        if (known := ~np.isnan(month.target)).any():
            residuals = month.target - fit.predict(month.without_outcomes())
            x = np.kron(shock, factors.exposures(month, shocks.columns)[known])
            gram, cross = gram + x.T @ x, cross + residuals[known] @ x
    root = inverse_root(gram)
    slopes: Floats = root @ (cross @ root)
    return slopes
