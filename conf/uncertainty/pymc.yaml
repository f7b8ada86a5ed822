# The linear family's posterior by NUTS. R-hat and effective sample size go to the report.
name: pymc
prior: penalty # the prior that the model's penalty implies, as in gibbs; or horseshoe
draws: 500 # a chain
tune: 500
chains: 2
target_accept: 0.9
