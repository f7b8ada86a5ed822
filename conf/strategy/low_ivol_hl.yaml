# Confident-HL with idiosyncratic volatility in place of the standard error.
low_ivol_hl:
  name: low_ivol_hl
