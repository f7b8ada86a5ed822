# The portfolio robust, fully invested and without short positions.
defaults: [robust, _self_]

robust:
  net: 1.0
  long_only: true
