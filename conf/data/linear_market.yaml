# A simulated market whose premium is exactly linear in the predictors.
defaults: [market, _self_]

nonlinear: 0.0
