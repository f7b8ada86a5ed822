# 30 real portfolios and four factors, 1949 to 2017, which ship with linearmodels. No download.
name: portfolios
start: null # the first month to use, such as 1963-07
end: null # the last; nothing dated later is read
