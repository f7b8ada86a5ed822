# A later entry may override an earlier one: model=coco brings its own split and strategies.
defaults:
  - _self_
  - data: market
  - features: rank
  - universe
  - split: expanding
  - trainer: cpu
  - uncertainty: auto
  - residual: iid
  - risk: auto
  - strategy: [hl, confident_hl, low_confident_hl, one_percent_hl, low_ivol_hl]
  - sorts
  - trading
  - model: lasso
  - tracker: wandb
  - study: null
  - experiment: null
  - override hydra/output: premia
  - override hydra/hydra_logging: premia
  - override hydra/job_logging: none

seed: 0
threads: 1 # for each job's linear algebra; results can differ in their last digits with this number

cache:
  enabled: true
  dir: outputs/cache
  max_gb: 20.0 # beyond this, the entries used longest ago are deleted
