# The linear family's posterior under a horseshoe prior.
defaults: [pymc, _self_]

prior: horseshoe
