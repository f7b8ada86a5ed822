# What a run takes unless told otherwise, on the command line and in Python alike.
# An option's settings stand in its class: `premia model=nn3 --help` shows them. The folders
# beside this file hold presets, each an option with a few settings changed.
# A later entry may override an earlier one: model=coco brings its own split and strategies.
defaults:
  - _self_
  - data: market
  - features: rank
  - settings/universe
  - split: expanding
  - trainer: cpu
  - uncertainty: auto
  - residual: iid
  - risk: auto
  - strategy: [hl, confident_hl, low_confident_hl, one_percent_hl, low_ivol_hl]
  - settings/sorts
  - settings/trading
  - costs: flat
  - model: lasso
  - executor: local
  - tracker: wandb
  - study: null
  - experiment: null
  - override hydra/output: premia
  - override hydra/hydra_logging: premia
  - override hydra/job_logging: none

seed: 0 # Of simulated data and of every random fit.
name: null # The run's label in comparisons and in W&B.
horizon: 1 # A model learns the mean monthly return over this many months.
signal: null # A column to test: does it add anything? See experiment=signal.
covariances: last # Which months' error and risk covariances the run folder keeps: last or all.
workers: null # How many refits run at once. null: as cores and memory allow; 1 in a parallel sweep.
threads: 1 # For each refit's linear algebra. Results can differ in their last digits with it.

cache:
  enabled: true # Keep panels, fits and errors for later runs.
  dir: outputs/cache # Runs and sweeps may share it. It is safe to delete at any time.
  max_gb: 20.0 # Beyond this, the entries used longest ago are deleted.
