# Filipovic and Schneider's windows, which model=coco brings with it.
name: rolling
train: 96  # months
validation: 1  # months
refit_every: 1  # months
