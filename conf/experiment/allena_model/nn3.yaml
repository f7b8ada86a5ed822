# @package _global_
# One model of experiment=allena, with the paper's standard errors for it.
defaults:
  - override /uncertainty: mc_dropout
  - override /model: nn3

model: # the paper regularises with dropout and L2 alone, and chooses them on validation
  screening: 0.0
  selection: 0.0
  dropout: [0.05, 0.2]
  l2: [0.01, 0.1]
