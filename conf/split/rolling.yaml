# Training always spans the same number of months. All keys are in months.
name: rolling
train: 84
validation: 36
refit_every: 12
