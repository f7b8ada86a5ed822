# The market, characteristics, industries and residual principal components, plus each asset's own variance.
name: factor
refit_every: 1  # months
characteristics: null  # the names that are factors; null takes as many as the cross-section can carry
components: 10  # at most this many principal components of the residuals
window: 120  # months of returns
half_life: 48  # months, for betas and factor correlations
volatility_half_life: 12  # months, for factor and residual variances
