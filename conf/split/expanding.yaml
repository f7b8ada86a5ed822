# Training starts at the first month and grows. All keys are in months.
name: expanding
train: 84
validation: 36
refit_every: 12
