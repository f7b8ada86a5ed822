# Expanding windows, refitted every month.
defaults: [expanding, _self_]

refit_every: 1
