# @package _global_
# Gu, Kelly and Xiu's (2020) horse race, and the sieve, on the data that you choose.
# Rank its runs with premia-compare. Name your own field with model=ols,lightgbm,nn1.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: ols,huber,pls,pcr,elastic_net,sieve,nn3
