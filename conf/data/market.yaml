# A simulated stock market with a known premium. Results on it are stamped as simulated.
name: market
assets: 500 # at most this many are listed in a month
months: 360
characteristics: 20
industries: 10
macro: 2 # how many macro series
nonlinear: 0.5 # weight of the premium's nonlinear part; 0 makes it exactly linear
missing: 0.1 # average share of firms that do not report an accounting characteristic
macro_correlation: 0.0 # between the first macro series' news and the market's return
