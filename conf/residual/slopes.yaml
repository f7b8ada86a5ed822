# Factors from the panel itself, for data that has no factor file.
defaults: [factor, _self_]

factors: [slopes]
