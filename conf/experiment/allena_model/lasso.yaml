# @package _global_
# One model of experiment=allena, with the paper's standard errors for it.
defaults:
  - override /uncertainty: gibbs
  - override /model: allena_lasso
