"""The Newton solver against cvxpy, on random sums of terms; and what only cvxpy can do."""

import cvxpy as cp
import numpy as np
import pytest

from premia.api import ConfigError, FitError, LowRank, Robust, Term
from premia.strategies.program import Program, newton, statement
from premia.strategies.program import terms as t
from tests.strategies.months import opportunity


def random_terms(seed):
    """Every kind of term, with limits that equal weights meet."""
    rng = np.random.default_rng([seed, 1])
    n = int(rng.choice([1, 2, 5, 30, 120]))
    month = opportunity(n, seed, factors=rng.choice([0, 1, 4, 12]))
    risk, ones, net = month.forecast.risk, np.ones(n), rng.choice([0.0, 1.0])
    even, cap = net * ones / n, rng.choice([1.01, 3]) / n
    groups = np.equal.outer(rng.integers(3, size=n), np.arange(3)) * 1.0
    sizes = rng.lognormal(20, 1, (n, 1))
    optional = [
        t.HoldingCost(*rng.choice([0.002, 0.02]) * rng.random((2, n))),
        t.TradingCost(rng.choice([0.002, 0.05]) * rng.random(n), month.held),
        t.Variance(LowRank.from_variances(rng.lognormal(-2, 2, n)), month.held),
        t.Bounds("cap", rng.choice([0, -cap], n), cap * ones),
        t.Bounds("stuck", *np.where(rng.random(n) < 0.1, even, [[-np.inf], [np.inf]])),
        t.Exposure("net", ones[:, None], np.array([net])),
        t.Exposure("industries", groups, even @ groups),
        t.Exposure("size", sizes, even @ sizes),
        t.Leverage("leverage", rng.choice([1.0, 1.6])),
        t.TradingLimit(rng.choice([0.05, 0.5, 2]), month.held),
        t.TrackingLimit("tracking", risk, even, rng.choice([0.002, 0.01])),
    ]
    variance = t.Variance(risk.scaled(float(rng.choice([0.1, 3, 100]))), rng.choice([0, 1]) * even)
    return n, [
        t.Return(month.forecast.mean),
        variance,
        *(x for x in optional if rng.random() < 0.5),
    ]


def gain(terms, weights):
    return sum(term.gain(cp.Constant(weights)) for term in terms).value


@pytest.mark.parametrize("seed", range(120))
def test_newton_agrees_with_cvxpy_within_every_limit(seed, monkeypatch):
    assets, terms = random_terms(seed)
    reference = Program(assets, terms).solve("cvxpy")
    monkeypatch.delattr(statement, "solve")  # so that Newton cannot hand over
    weights = Program(assets, terms).solve("newton")
    assert gain(terms, weights) == pytest.approx(gain(terms, reference), 1e-6, 1e-7)
    assert weights == pytest.approx(reference, abs=2e-4 * max(abs(reference).max(), 1))
    assert all(term.allows(weights) for term in terms)


def test_cvxpy_takes_over_where_newton_does_not_converge(monkeypatch):
    program = Robust().program(opportunity())
    expected = program.solve()
    monkeypatch.setattr(newton, "_MOST_STEPS", 1)
    assert program.solve() == pytest.approx(expected, abs=1e-5)


def test_a_program_without_one_best_portfolio_is_refused():
    forecast = opportunity().forecast
    with pytest.raises(FitError, match="not finite"):
        Program(60, [t.Return(np.nan * forecast.mean), t.Variance(forecast.risk)]).solve()
    with pytest.raises(FitError, match="idiosyncratic"):
        Program(60, [t.Return(forecast.mean), t.Variance(forecast.error)]).solve()


class TopFive(Term):
    def __init__(self, most, sign=1):
        self.most, self.sign = most, sign

    def limits(self, w):
        return [self.sign * cp.sum_largest(w, 5) <= self.most]


def with_term(term, **settings):
    class Extended(Robust):
        def terms(self, month):
            return [*super().terms(month), term]

    return Extended(**settings).weights(opportunity())


def test_a_plugin_adds_a_limit():
    assert np.sort(Robust().weights(opportunity()))[-5:].sum() > 0.2
    weights = with_term(TopFive(0.1))
    assert [np.sort(weights)[-5:].sum(), weights.sum()] == pytest.approx([0.1, 0], abs=1e-6)


def test_a_plugins_limit_is_named_if_it_conflicts_or_is_not_convex():
    with pytest.raises(ConfigError, match="meets net=1 and TopFive together"):
        with_term(TopFive(0.01), net=1, max_weight=0.5)
    with pytest.raises(ConfigError, match="convex limits, unlike TopFive"):
        with_term(TopFive(0.1, sign=-1))


def test_a_plugin_adds_a_cost():
    held = opportunity().held

    class PowerImpact(Term):
        def gain(self, w):
            return -0.05 * cp.sum(cp.power(cp.abs(w - held), 1.5))

    free, dear = Robust().weights(opportunity()), with_term(PowerImpact())
    assert np.abs(dear - held).sum() < 0.9 * np.abs(free - held).sum()
