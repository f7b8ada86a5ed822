# The forecast of experiment=recommended: the mean of a linear and a flexible Bayesian model.
defaults: [ensemble, _self_]

members: [empirical_bayes, sieve]
