# Pooled least squares on every predictor.
name: ols
