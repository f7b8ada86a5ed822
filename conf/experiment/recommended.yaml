# @package _global_
# Forecast error, risk and trading cost used together, on the data that you choose.
# The portfolio is `robust`; the others share its forecasts, for comparison. See docs/portfolios.md.
defaults:
  - override /model: recommended
  - override /risk: factor
  - override /strategy:
      [robust, cmve, equal_weight, hl, confident_hl, low_confident_hl, one_percent_hl, low_ivol_hl]

features:
  price_signals: true

strategy:
  robust:
    hold_market: true # net=0 makes the portfolio dollar neutral
    adaptive: true
    error_aversion: 30.0
    trading_aversion: 1.0
