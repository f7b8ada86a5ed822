# What all sorts share.
sorts:
  groups: 10 # of the sort on the forecast; fewer in a small universe
  subgroups: 10 # of the second sort, within each leg
  breakpoints: all # or nyse
  cap_percentile: null # cap value weights at this percentile of (NYSE) market cap, such as 80
