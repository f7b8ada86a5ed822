# Allena's Table K from a tenth of the draws.
defaults: [table_k, _self_]

draws: 1000
