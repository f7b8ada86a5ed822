# @package _global_
# Allena's Table K: our figures beside the paper's.
defaults:
  - override /study: table_k
