# Mean-variance with ridge and lasso penalties on the weights (Allena, eq. 78).
# A list is chosen on past net Sharpe ratios.
mean_variance:
  name: mean_variance
  ridge: [1.0, 0.0, 10.0]  # added to each variance, in units of the mean idiosyncratic variance
  lasso: [0.25, 0.0, 1.0]  # the mean premium that a position must clear, in standard deviations of the forecasts
  gross: 2.0  # the sum of absolute weights
  solver: newton  # or cvxpy: the same answer, slower
