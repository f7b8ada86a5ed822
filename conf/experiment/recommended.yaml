# @package _global_
# Forecast error, risk and trading cost used together, on the data that you choose.
# The portfolio is `robust`; the others share its forecasts, for comparison. See docs/portfolios.md.
defaults:
  - override /model: empirical_bayes
  - override /risk: factor
  - override /strategy:
      [robust, cmve, equal_weight, hl, confident_hl, low_confident_hl, one_percent_hl, low_ivol_hl]

strategy:
  robust:
    net: null  # the market is one more bet; 0 makes the portfolio dollar neutral
