# @package _global_
# Filipovic and Schneider's study: COCO with 5, 10, 20 and 40 factors, on the data that you choose.
defaults:
  - override /model: coco

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.rank: 5,10,20,40
