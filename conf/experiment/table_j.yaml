# @package _global_
# Allena's Table J: our figures beside the paper's.
defaults:
  - override /study: table_j
