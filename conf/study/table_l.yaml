# Allena's Table L: NN-3 on his simulated markets, with MC dropout and with our defaults.
name: table_l
replications: 5
assets: 200
characteristics: 180
months: 60 # each of training, validation and testing
epochs: 100 # at most
trainer: ${trainer}
