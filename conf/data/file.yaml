# Your own panel: CSV (also compressed), Parquet, Stata or Excel. See docs/data.md.
name: file
path: ???
returns: null # total or excess; null means total, and then needs factors
units: decimal # of the returns: decimal or percent
layout: long # or wide_returns, wide_prices: a row a month and a column an asset
columns: # the file's name for each role; null looks for the usual names
  date: null
  asset: null
  ret: null # earned in the month that ends at the date
  next_ret: null # earned in the month after: already the target
  market_cap: null
  exchange: null
  industry: null
  ivol: null
  price: null
characteristics: null # the columns to use; null takes every characteristic
exclude: [] # columns to leave out
industries: null # French's Siccodes48.txt (or the like) turns SIC codes into his industries
factors: [] # French's files, or your own with a row a month; RF is subtracted from total returns
factor_units: null # percent or decimal; null tells them apart by size
macro: [] # files with a row a month: Welch and Goyal's, or your own series
macro_lag: 0 # months until a macro value is published
macro_columns: [] # columns of the panel itself that are macro series
start: null # the first month to use, such as 1963-07
end: null # the last; nothing dated later is read
date_format: null # such as '%d/%m/%Y'; needed only if the dates are ambiguous
sheet: null # of a workbook; null takes the first that holds a table
encoding: utf-8 # of a text file
