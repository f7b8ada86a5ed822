"""How a strategy's wishes become trades, and the choice among its candidate settings."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from pydantic import Field, field_validator

from premia.backtest.book import Book, Trade
from premia.backtest.checks import checked_values
from premia.core.arrays import Floats, Ints, Mask
from premia.core.component import File, Settings, section
from premia.core.errors import PremiaError
from premia.core.panel import Panel
from premia.core.rates import Rates
from premia.core.strategy import Opportunity, Strategy, locked
from premia.strategies.sorting import Sort, Sorts

Rule = Callable[[Opportunity], Floats]
MONTHS_BEFORE_TUNING = 36
_HIGHEST_COST = 0.1


@section("trading")
class Trading(Settings):
    """When portfolios trade, and how they are accounted for."""

    cost: float = Field(default=0.005, ge=0)
    """Under `costs=flat`, per unit of turnover, which is half the sum of |weight - drifted
    weight|: 0.005 is 25 bp on each dollar bought or sold. At most 0.1."""
    vanished_return: float = Field(default=0.0, ge=-1, le=1)
    """The excess return of a held asset that has none next month, such as -0.3."""
    rebalance_every: int = Field(default=1, ge=1, le=120)
    """Months between trades. In between, weights drift, and assets that leave are sold."""
    lag: int = Field(default=0, ge=0, le=60)
    """Months from a forecast to the trade on it. 0 trades at the close that gave the signal."""
    holdings: File | None = None
    """A file of `asset` and `weight`: what is really held now. The last month trades from it."""

    @field_validator("cost")
    @classmethod
    def _is_a_decimal(cls, cost: float) -> float:
        if cost > _HIGHEST_COST:
            raise ValueError(
                f"this would charge {cost / 2:,.0%} of each dollar traded. It is a decimal per "
                f"unit of turnover, at most {_HIGHEST_COST}: 0.005 is 25 bp on each dollar bought "
                "or sold"
            )
        return cost

    def returns(self, month: Panel) -> Floats | None:
        """What each asset earns next month; None if no return of that month is known."""
        assert month.realized is not None
        missing = np.isnan(month.realized)
        return None if missing.all() else np.where(missing, self.vanished_return, month.realized)


@dataclass(frozen=True)
class Session:
    """One month's market, the same for every portfolio."""

    month: Panel
    rates: Rates
    returns: Floats | None
    suspended: Mask | None
    rebalances: bool
    opportunity: Opportunity | None = None
    """None if no asset has a forecast."""
    rows: Ints | slice = field(default_factory=lambda: slice(None))
    """The month's rows that `opportunity` covers: under a lag, those that had a forecast."""
    holdings: Callable[[Book], None] | None = None
    """Puts the real holdings in a book."""

    def priced(self, rates: Rates) -> "Session":
        """Under those costs, which strategies see too."""
        if (opportunity := self.opportunity) is not None:
            seen = locked(rates.take(self.rows))
            opportunity = replace(opportunity, rates=seen, cost=2 * float(np.median(seen.spread)))
        return replace(self, rates=rates, opportunity=opportunity)

    def spread_out(self, weights: Floats) -> Floats:
        """Weights on the opportunity's assets, as weights on all of the month's."""
        full = np.zeros(self.month.n_rows)
        full[self.rows] = weights
        return full


class Portfolio:
    """Runs every candidate of a strategy on paper, and follows the best net Sharpe ratio so far."""

    def __init__(self, strategy: Strategy, rule: Callable[[Strategy], Rule], assets: int) -> None:
        self.strategy, self.book = strategy, Book(assets)
        candidates = strategy.candidates()
        searched = [key for key, values in strategy.grid().items() if len(values) > 1]
        self._labels = [" ".join(f"{k}={c.grid()[k][0]}" for k in searched) for c in candidates]
        self._rules = [rule(candidate) for candidate in candidates]
        self._trials = [Book(assets) for _ in self._rules] if len(self._rules) > 1 else []

    def trade(self, session: Session) -> Trade:
        """Decide, trade, and earn the coming month's returns."""
        for book in (self.book, *self._trials):
            book.open(session.month.asset)
        if session.holdings is not None:
            session.holdings(self.book)
        best, warnings = self._best(), list[str]()  # before any trial learns this month's returns
        weights = self._decide(self._rules[best], self.book, session, warnings.append)
        for index, trial in enumerate(self._trials):
            same = index == best and trial.stands_as(self.book)
            on_paper = weights if same else self._decide(self._rules[index], trial, session)
            trial.trade(on_paper, session.returns, session.rates)
        trade = self.book.trade(weights, session.returns, session.rates)
        seen = session.opportunity
        benchmark = None if seen is None else self.strategy.benchmark_weights(seen)
        return replace(
            trade,
            setting=self._labels[best],
            warnings=tuple(dict.fromkeys(warnings)),
            benchmark=None if benchmark is None else session.spread_out(benchmark),
        )

    def _decide(
        self, rule: Rule, book: Book, session: Session, warn: Callable[[str], None] | None = None
    ) -> Floats:
        if session.opportunity is None or not session.rebalances:
            return book.held
        held, month = book.held[session.rows], session.month
        unseen = (np.abs(book.held).sum() - np.abs(held).sum()) / 2
        opportunity = replace(
            session.opportunity,
            held=locked(held),
            forced=book.owed.turnover + max(float(unseen), 0),
            warn=warn or session.opportunity.warn,
        )
        try:
            wanted = rule(opportunity)
        except PremiaError as error:
            place = f"strategy.{self.strategy.name}, in {month.months[0]}"
            raise type(error)(f"{place}: {error}") from error
        covered = month if isinstance(session.rows, slice) else month.repeat(session.rows)
        weights = session.spread_out(checked_values(wanted, covered, self.strategy))
        if session.suspended is None:
            return weights
        return _around_suspended(weights, book.held, session.suspended)

    def _best(self) -> int:
        if not self._trials or len(self.book.net_returns) < MONTHS_BEFORE_TUNING:
            return 0
        return int(np.argmax([trial.net_sharpe() for trial in self._trials]))


def _around_suspended(wanted: Floats, held: Floats, suspended: Mask) -> Floats:
    """Suspended assets stay as held. The others are scaled, so that each side keeps its size."""
    weights = np.where(suspended, held, wanted)
    if (weights == wanted).all():
        return weights
    for sign in (1, -1):
        side = sign * weights > 0
        stuck, free = weights[side & suspended].sum(), weights[side & ~suspended].sum()
        if free:
            weights[side & ~suspended] *= max((wanted[sign * wanted > 0].sum() - stuck) / free, 0)
    return weights


def open_portfolios(
    strategies: dict[str, Strategy], sorts: Sorts, panel: Panel
) -> dict[str, Portfolio]:
    """A sort gives `<name>_ew` and, with market caps, `<name>_vw`; any other, `<name>`."""

    def rule(strategy: Strategy, by_value: bool) -> Rule:
        if isinstance(strategy, Sort):
            return partial(strategy.weights, sorts=sorts, by_value=by_value)
        return strategy.weights

    assets = len(panel.asset_names)
    weightings = ["_ew"] if panel.market_cap is None else ["_ew", "_vw"]
    return {
        name + suffix: Portfolio(strategy, partial(rule, by_value=suffix == "_vw"), assets)
        for name, strategy in strategies.items()
        for suffix in (weightings if isinstance(strategy, Sort) else [""])
    }
