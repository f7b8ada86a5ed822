# @package _global_
# Allena's (2023) study on your files: 3 models x 2 samples x 2 residual structures.
# docs/data.md gives the command.
defaults:
  - override /data: gkx
  - override /split: expanding
  - override /strategy:
      [hl, confident_hl, low_confident_hl, one_percent_hl, low_ivol_hl, low_confident_ivol_hl]

split:
  train: 216
  validation: 144

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +experiment/allena_model: lewellen,lasso,nn3
      universe.min_nyse_size: 0.0,0.2
      residual: factor,iid
