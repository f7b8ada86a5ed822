# @package _global_
# Do the errors hold on my data? Plants known premiums in it, under the model that you choose.
defaults:
  - override /study: calibration
