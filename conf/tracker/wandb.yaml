# One Weights & Biases run a job, a mirror of the run folder.
name: wandb
mode: offline # or online; an offline run is uploaded later by `wandb sync`
project: premia
entity: null # a team; null: the account's default
tags: []
stock_level: false # also send forecasts, weights and the report's rows on single stocks
