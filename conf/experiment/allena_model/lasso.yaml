# @package _global_
# One model of experiment=allena, with the paper's standard errors for it.
defaults:
  - override /uncertainty: gibbs
  - override /model: lasso

model: # one penalty for all predictors, on a grid that can also remove the macro series
  l1: [2.0e-2, 1.0e-2, 5.0e-3, 2.0e-3, 1.0e-3, 5.0e-4, 2.0e-4, 1.0e-4]
  macro_penalty: 1
