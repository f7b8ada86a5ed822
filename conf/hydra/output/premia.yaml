# @package hydra
job:
  name: premia
# Microseconds keep apart two runs that start in the same second.
run:
  dir: outputs/runs/${now:%Y-%m-%d_%H-%M-%S_%f}
sweep:
  dir: outputs/sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
  subdir: ${hydra.job.num}
