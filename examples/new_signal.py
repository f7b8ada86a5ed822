# %% [markdown]
# # Testing a new signal
#
# Does an asset's nearness to its high of the past year add anything to the usual price signals?
# The data are real: 30 of Kenneth French's industry, size, value and momentum portfolios.

# %%
import pandas as pd
from linearmodels.datasets import french

from premia import api

table = french.load().set_index("dates").rename_axis("date")
factors = table[["MktRF", "SMB", "HML", "Mom", "RF"]]
returns = table.drop(columns=factors.columns).rename_axis(columns="asset")

# %% [markdown]
# A row dated t holds only what is known at the end of month t, and its `ret` is that month's.
# premia finds the next month's return itself, so shift nothing.

# %%
wealth = (1 + returns).cumprod()
near_high = wealth / wealth.rolling(12).max()
frame = pd.DataFrame({"ret": returns.stack(), "near_high": near_high.stack()}).reset_index()

# %% [markdown]
# `experiment="signal"` runs the model with and without the column, on the same rows and months.
# Since the frame has no other characteristic, premia derives the price signals to stand beside it.

# %%
results = api.run(
    frame,
    factors=factors,
    start="1985-01",
    experiment="signal",
    signal="near_high",
    model="ridge",
    split={"test_start": "2000-01", "refit_every": 36},
    sorts={"groups": 5},
)
print(results)

# %% [markdown]
# The answer is yes only if the signal improves the forecasts out of sample and keeps its
# Fama-MacBeth slope beside the other predictors. The saved folder has these tables as LaTeX too.

# %%
for name in ("signal_accuracy", "signal_slopes", "signal_spanning"):
    print(results.table(name).to_string(), end="\n\n")
print(results.save("outputs/examples/new_signal"))
