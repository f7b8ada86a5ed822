# @package _global_
# COCO's error falls as 1/T on a simulated truth.
defaults:
  - override /study: coco_consistency
