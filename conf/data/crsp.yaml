# CRSP's monthly stock file, legacy or CIZ. Price signals are derived from its returns.
name: crsp
path: ???
factors: ??? # French's files; one must hold RF
factor_units: null # percent or decimal; null tells them apart by size
macro: [] # files with a row a month: Welch and Goyal's, or your own series
macro_lag: 0 # months until a macro value is published
start: null # the first month to use, such as 1963-07
end: null # the last; nothing dated later is read
common_stock: true # keep only ordinary US shares (share codes 10 and 11)
exchanges: [nyse, amex, nasdaq] # null keeps all
missing_delisting_return: -0.3 # for a delisting for poor performance without dlret; null: none
industries: null # French's Siccodes48.txt (or the like) turns SIC codes into his industries
