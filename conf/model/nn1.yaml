# Feed-forward networks with a hidden layer of 32 units. See docs/networks.md.
# A list for screening, selection, l1, l2, dropout or learning_rate is searched on validation.
name: nn1
ensemble: 10 # networks averaged, each from its own random start
screening: [0.5, 2.0] # power of its evidence that scales each predictor; 0 leaves all alike
selection: 0.3 # group lasso on each predictor's first-layer weights
l1: 0.0 # on all weights; the three penalties are divided by sqrt(training rows)
l2: 0.1 # on all weights
dropout: 0.05 # share of hidden units dropped in training
dropout_inputs: false # drop predictors too, at the same rate
batch_norm: false
learning_rate: 0.01 # of Adam
batch_size: 2048 # at most; an epoch always has 16 steps or more
epochs: 100 # at most
epoch_rows: 100000 # at most, and as many for validation
patience: 5 # epochs without a better validation loss before stopping
warm_start: false # start each refit from the last one's weights
trainer: ${trainer}
