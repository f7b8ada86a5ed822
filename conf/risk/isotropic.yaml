# Uncorrelated assets of equal variance.
name: isotropic
refit_every: 1  # months
window: 120  # months of returns
