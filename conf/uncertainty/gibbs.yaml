# Allena's Algorithms 1 and 2, for the linear family. They take residuals to be independent.
name: gibbs
draws: 1000 # without an L1 penalty the posterior is exact, and nothing is drawn
burn_in: 100
loading_weight: 1.0 # h: below 1, a prior shrinks the loadings of residual=factor
