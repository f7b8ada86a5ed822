# Allena's NN-3: dropout on every layer's inputs and L2 alone, both chosen on validation.
defaults: [nn3, _self_]

screening: 0.0
selection: 0.0
dropout: [0.05, 0.2]
dropout_inputs: true
l2: [0.01, 0.1]
