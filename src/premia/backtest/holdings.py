"""Going live: what is really held now, and the trades that reach the last month's weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from premia.backtest.book import Book, Charges
from premia.core.arrays import Floats
from premia.core.errors import DataError
from premia.core.panel import Panel
from premia.core.rates import Rates

_MOST_LEVERAGE = 20.0  # beyond it, the weights are percentages, shares or dollars
_CASH = ("cash", "$", "$cash", "usd", "eur", "gbp", "jpy")  # what is left over, and no position
_NAMED = 5


@dataclass(frozen=True)
class Holdings:
    """The weights of `trading.holdings`, by asset name, against the month that trades from them."""

    weights: "pd.Series[float]"
    present: pd.Index

    @classmethod
    def read(cls, path: Path, month: Panel) -> Self:
        """Refuses a file that cannot be a portfolio of these assets."""
        from premia.data.reading.keyed import read_by_asset

        table = read_by_asset(path, ["weight"])
        weights = pd.Series(table["weight"].to_numpy(float), table["asset"].astype(str))
        present = pd.Index(month.asset_names[month.asset].astype(str))
        if len(blank := weights.index[~np.isfinite(weights)]):
            raise DataError(f"trading.holdings has no weight for {_listed(blank)}.")
        known = month.asset_names.astype(str)
        weights = weights[weights.index.isin(known) | ~weights.index.str.lower().isin(_CASH)]
        if (sizes := weights.abs()).max() > 1 or sizes.sum() > _MOST_LEVERAGE:
            raise DataError(
                f"The absolute weights in trading.holdings reach {sizes.max():,.3g} and sum to "
                f"{sizes.sum():,.3g}. Give shares of capital: 0.02 for a position of 2%."
            )
        if len(weights) and not weights.index.isin(known).any():
            raise DataError(
                f"trading.holdings names no asset of the data: it has {_listed(weights.index)}, "
                f"and the data {_listed(present)}."
            )
        return cls(weights[weights != 0], present)

    @property
    def absent(self) -> "pd.Series[float]":
        """The positions that the month has no row for. They are sold."""
        return self.weights[~self.weights.index.isin(self.present)]

    def notes(self) -> list[str]:
        """Names the positions that are sold for want of a forecast."""
        if self.absent.empty:
            return []
        return [
            f"trading.holdings has {len(self.absent)} assets without a forecast in the last month, "
            f"which trades.csv sells: {_listed(self.absent.index)}."
        ]

    def put(self, rates: Rates, book: Book) -> None:
        """In place of what the backtest holds. Absent assets are sold at the median rates."""
        book.held = self.weights.reindex(self.present, fill_value=0).to_numpy(float)
        sold = self.absent.to_numpy(float)
        spread, impact = (np.full(len(sold), np.median(r)) for r in (rates.spread, rates.impact))
        book.owed = Charges().after(sold, spread, impact)


def by_name(weights: Floats, names: np.ndarray) -> "pd.Series[float]":
    """The nonzero weights, labelled as in a holdings file."""
    held = weights != 0
    return pd.Series(weights[held], names[held].astype(str), float)


def trade_list(held: "pd.Series[float]", target: "pd.Series[float]") -> pd.DataFrame:
    """`asset`, `held`, `target` and `trade`, for every asset that is held before or after."""
    table = pd.DataFrame({"held": held, "target": target}, dtype=float).fillna(0).sort_index()
    return table.assign(trade=table["target"] - table["held"]).reset_index(names="asset")


def _listed(names: pd.Index) -> str:
    return ", ".join(map(str, names[:_NAMED])) + ", ..." * (len(names) > _NAMED)


def as_in_panel(assets: "pd.Series[str]", names: np.ndarray) -> pd.Index:
    """The panel's own identifiers, which may be numbers; text if any asset is not among them."""
    positions = pd.Index(names.astype(str)).get_indexer(pd.Index(assets))
    return pd.Index(names).take(positions) if (positions >= 0).all() else pd.Index(assets)
