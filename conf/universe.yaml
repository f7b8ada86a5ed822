# Screens, each known at the time. They apply before ranking, to training and trading alike.
universe:
  min_nyse_size: 0.0 # drop stocks below this quantile of NYSE market caps; 0.2 drops microcaps
  min_price: 0.0 # keep stocks priced at this or more
  largest: null # keep each month's largest this many
