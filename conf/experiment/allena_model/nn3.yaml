# @package _global_
# One model of experiment=allena, with the paper's standard errors for it.
defaults:
  - override /uncertainty: mc_dropout
  - override /model: allena_nn3
