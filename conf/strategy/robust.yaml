# Mean-variance that pays for risk, estimation error and trading together.
# A list is chosen on past net Sharpe ratios.
robust:
  name: robust
  error_aversion: 100.0  # the weight of the forecasts' error covariance, beside risk's 1
  trading_aversion: [0.5, 0.25, 1.0, 2.0, 4.0]  # a multiple of trading.cost; below 1 suits forecasts that persist
  volatility: 0.05  # annual, of the portfolio that would be held without costs or limits
  net: 0.0  # the sum of the weights: 0 is dollar neutral, 1 fully invested, null free
  leverage: 10.0  # the most that absolute weights may sum to; null for no limit
  max_weight: null  # the largest position, long or short
  long_only: false  # needs net=1, or null
  solver: newton  # or cvxpy: the same answer, slower
