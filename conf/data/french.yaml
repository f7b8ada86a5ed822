# A file of portfolios from French's data library. Give either path and factors, or download.
name: french
path: null
download: null # a file's name in the library, such as 49_Industry_Portfolios
download_dir: ~/.cache/premia/french # downloads are kept here; delete one to fetch it anew
url: https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp
weighting: value # within each portfolio: value or equal
factors: [] # one must hold RF; with download, the three factors are fetched if none is given
factor_units: null # percent or decimal; null tells them apart by size
macro: [] # files with a row a month: Welch and Goyal's, or your own series
macro_lag: 0 # months until a macro value is published
start: null # the first month to use, such as 1963-07
end: null # the last; nothing dated later is read
