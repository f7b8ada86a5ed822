"""Standard errors of the forecasts. None of these changes a point forecast."""
