# Allena's windows: 18 years of training at first, and 12 of validation.
defaults: [expanding, _self_]

train: 216
validation: 144
