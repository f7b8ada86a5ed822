# @package _global_
# Allena's Table L: our figures beside the paper's.
defaults:
  - override /study: table_l
