# Gu, Kelly and Xiu's predictors: ranks, and each rank times each macro series.
defaults: [rank, _self_]

interactions: true
