"""Factor loadings that are linear in characteristics (Allena, eq. 5-6)."""

from dataclasses import dataclass

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.design import ScaledColumns
from premia.core.errors import ConfigError
from premia.core.lowrank import LowRank, square_root
from premia.core.panel import Panel

# The names that size, book-to-market and momentum bear in GKX, JKP, OSAP and our own data.
STYLES = {
    "size": ("market_cap", "mvel1", "size", "me", "market_equity"),
    "bm": ("bm", "be_me", "book_to_market"),
    "momentum": ("mom12m", "ret_12_1", "momentum", "mom"),
}


def style_columns(panel: Panel) -> dict[str, int]:
    """The column of `panel.x` for each of size, book-to-market and momentum that it has."""
    position = {name.lower(): column for column, name in enumerate(panel.names)}
    found = {
        style: [position[n] for n in names if n in position] for style, names in STYLES.items()
    }
    return {style: columns[0] for style, columns in found.items() if columns}


def named_columns(panel: Panel, names: tuple[str, ...], key: str) -> tuple[int, ...]:
    """The columns of `panel.x` that the setting `key` names, in any letter case."""
    position = {name.lower(): column for column, name in enumerate(panel.names)}
    if unknown := [name for name in names if name.lower() not in position]:
        raise ConfigError(
            f"{key} names {', '.join(unknown)}, but the characteristics are: "
            f"{', '.join(panel.names)}."
        )
    return tuple(position[name.lower()] for name in names)


def exposures(panel: Panel, columns: tuple[int, ...]) -> Floats:
    """[1, the chosen characteristics] for every row."""
    return np.column_stack([np.ones(panel.n_rows), panel.x[:, list(columns)]])


@dataclass(frozen=True)
class CrossSectionalSlopes:
    """A monthly statistic: the OLS coefficients of the targets on `exposures`."""

    columns: tuple[int, ...]

    def __call__(self, month: Panel) -> Floats:
        known = ~np.isnan(month.target)
        if known.sum() <= len(self.columns):
            return np.full(len(self.columns) + 1, np.nan)
        return np.linalg.lstsq(exposures(month, self.columns)[known], month.target[known])[0]


def market_return(month: Panel) -> Floats:
    """A monthly statistic: the panel's own market, value-weighted where it has market caps."""
    weights = np.ones(month.n_rows) if month.market_cap is None else month.market_cap
    known = ~np.isnan(month.target) & (weights > 0)
    return np.array(
        np.average(month.target[known], weights=weights[known]) if known.any() else np.nan
    )


@dataclass(frozen=True)
class Shocks:
    """Factor returns less their expectation given m = [1, macro], over the fitted months."""

    values: Floats  # months x factors; zero where a factor is unknown
    columns: tuple[int, ...]  # the characteristics that loadings are linear in
    covariance: Floats  # Sigma_f
    macro_precision: Floats  # (M'M)^-1

    def terms(self) -> tuple[ScaledColumns, ...]:
        """X = [f, Size f, BM f, Mom f], for each factor f."""
        base: Ints = np.array([0, *(column + 1 for column in self.columns)])
        return tuple(ScaledColumns(base, series) for series in self.values.T)

    def loadings(self, panel: Panel, slopes: Floats) -> Floats:
        """Lambda, rows x factors, from the coefficients of X."""
        return exposures(panel, self.columns) @ slopes.reshape(self.values.shape[1], -1).T

    def error(self, month: Panel, slopes: Floats) -> LowRank:
        """Lambda Sigma_f Lambda' m'(M'M)^-1 m: the sampling error that orthogonalising hides."""
        m = np.r_[1.0, month.macro[0]]
        root = square_root(self.covariance * (m @ self.macro_precision @ m))
        return LowRank.from_loadings(self.loadings(month, slopes) @ root)
