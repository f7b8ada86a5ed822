# Jensen, Kelly and Pedersen's stock-level file. Its returns are excess already.
name: jkp
path: ???
countries: null # values of excntry to keep, such as [USA]; null keeps all
main_shares: true # require obs_main, common, primary_sec and exch_main to be 1, where present
factors: [] # French's files, for alphas and factor residuals
factor_units: null # percent or decimal; null tells them apart by size
macro: [] # files with a row a month: Welch and Goyal's, or your own series
macro_lag: 0 # months until a macro value is published
start: null # the first month to use, such as 1963-07
end: null # the last; nothing dated later is read
characteristics: null # the columns to use; null takes every characteristic
exclude: [] # columns to leave out
industries: null # French's Siccodes48.txt (or the like) turns SIC codes into his industries
