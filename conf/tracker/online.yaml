# Weights & Biases, sent to its server.
defaults: [wandb, _self_]

mode: online
