# The least confident forecasts in each leg of HL.
low_confident_hl:
  name: low_confident_hl
  confidence: ${oc.select:strategy.confident_hl.confidence,t_ratio}
