import numpy as np
import pytest

from premia.core.sharpe import sharpe, volatility
from premia.evaluation import performance

RETURNS = np.array([0.10, -0.20, 0.05, -0.10, 0.40])  # wealth 1.1, 0.88, 0.924, 0.8316, 1.16424


def test_measures_worked_by_hand():
    assert volatility(RETURNS) == pytest.approx((12 * 0.21 / 4) ** 0.5)
    assert sharpe(RETURNS) == pytest.approx(12**0.5 * 0.05 / (0.21 / 4) ** 0.5)
    assert performance.drawdown(RETURNS) == pytest.approx(1 - 0.8316 / 1.1)
    assert performance.log_drawdown(RETURNS) == pytest.approx(np.log(1.1 / 0.8316))
    assert performance.omega(RETURNS) == pytest.approx(0.55 / 0.30)
    assert performance.sortino(RETURNS) == pytest.approx(0.05 / 0.1)
    assert performance.upside_potential(RETURNS) == pytest.approx(0.11 / 0.1)
    assert performance.break_even_cost(RETURNS, np.full(5, 2.0)) == pytest.approx(0.025)


def test_a_first_month_loss_is_a_drawdown():
    assert performance.drawdown(np.array([-0.3, 0.1])) == pytest.approx(0.3)


@pytest.mark.parametrize("loss", [-1.0, -2.5])
def test_ruin_is_final(loss):
    returns = np.array([0.1, loss, -3.0, 5.0])
    assert performance.drawdown(returns) == 1
    assert performance.log_drawdown(returns) == np.inf


def test_gain_at_equal_variance_ignores_leverage():
    benchmark = np.array([0.01, -0.02, 0.04, 0.01])
    assert performance.gain_at_equal_variance(3 * benchmark, benchmark) == pytest.approx(0)
    assert performance.gain_at_equal_variance(3 * (benchmark + 0.01), benchmark) == pytest.approx(
        0.12
    )


@pytest.mark.parametrize("returns", [np.zeros(30), np.full(30, 0.1), np.array([0.1]), np.array([])])
def test_a_series_that_does_not_vary_has_no_sharpe_ratio(returns):
    assert np.isnan(sharpe(returns))
