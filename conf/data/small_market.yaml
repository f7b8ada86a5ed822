# A simulated market for a quick trial.
defaults: [market, _self_]

assets: 80
months: 180
characteristics: 6
industries: 3
