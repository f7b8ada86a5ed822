# A search by W&B Sweeps for NN-3's settings. See docs/tracking.md.
#
#   wandb sweep --project premia examples/wandb_sweep.yaml
#   wandb agent ENTITY/premia/SWEEP_ID    # on as many machines as you like
program: premia
method: bayes
run_cap: 30
metric:
  name: validation_loss # of the first window, so that no test month steers the search
  goal: minimize
parameters: # any of premia's keys that leave the validation rows and the loss as they are
  model.l2: {distribution: log_uniform_values, min: 0.001, max: 1.0}
  model.dropout: {distribution: uniform, min: 0.0, max: 0.3}
  model.learning_rate: {distribution: log_uniform_values, min: 0.001, max: 0.03}
command:
  - ${program}
  - model=nn3 # your data goes here too, a line for each setting: data=file, data.path=...
  - ${args_no_hyphens}
