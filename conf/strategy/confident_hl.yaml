# The most confident forecasts in each leg of HL.
confident_hl:
  name: confident_hl
  confidence: t_ratio # or inverse_se, precision, relative
