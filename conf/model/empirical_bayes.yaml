# A linear model whose coefficients are shrunk by their own sampling error. It has nothing to tune.
name: empirical_bayes
