# The most extreme forecasts, as many as Confident-HL holds.
one_percent_hl:
  name: one_percent_hl
