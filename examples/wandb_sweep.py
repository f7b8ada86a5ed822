# %% [markdown]
# # A sweep in Weights & Biases
#
# Each job of a Hydra sweep is a W&B run, and the sweep is their group. The runs are kept offline,
# so this needs no account. The market is **simulated**, and the runs are tagged so.

# %%
import subprocess
import sys
from pathlib import Path

from premia import api
from premia.store import find_runs

FOLDER = Path("outputs/examples/wandb_sweep")

# %% [markdown]
# Sweeps and trackers belong to the command: in a shell this is `premia -m ...`. To watch the runs
# live, run `wandb login` and add `tracker=online` and `tracker.entity=YOUR_TEAM`.

# %%
sweep = [
    "data=small_market",
    "model=ridge",
    "model.l2=0.01,1",  # a run for each
    "strategy=hl",
    "tracker.project=premia-example",
    f"hydra.sweep.dir={FOLDER.as_posix()}",
]
subprocess.run([sys.executable, "-m", "premia.app", "-m", *sweep], check=True)

# %% [markdown]
# W&B gets the numbers that the run folders hold. Choose by `validation_loss`, which comes from
# before the first forecast. Choosing by a Sharpe ratio would use the test months.

# %%
runs = [api.load(run.path) for run in find_runs([FOLDER])]
chosen = min(runs, key=lambda run: run.metrics["validation_loss"])
print("Chosen, on simulated data:", *chosen.overrides)

# %% [markdown]
# Upload the offline runs whenever you like. `premia-dashboard --entity YOUR_TEAM` then saves a
# workspace of charts for them. To let W&B propose the settings, see `wandb_sweep.yaml`.

# %%
for offline in sorted(FOLDER.glob("*/tracker/wandb/offline-run-*")):
    print("python -m wandb sync", offline)
