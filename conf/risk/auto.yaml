# The model's own covariance, else factor. Computed only if a strategy needs it.
name: auto
refit_every: 1 # months
