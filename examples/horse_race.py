# %% [markdown]
# # A horse race into LaTeX
#
# Which model forecasts best, and can the winner be told from the rest? Four models forecast the
# same months of 30 of Kenneth French's portfolios, which are real data.

# %%
from pathlib import Path

from premia import api

FOLDER = Path("outputs/examples/horse_race")
FIELD = {"OLS": "ols", "Lasso": "lasso", "PLS": "pls", "Bayes": "empirical_bayes"}  # or nn3, ...

# %% [markdown]
# Only the model differs between the runs. Each is refitted every three years on all earlier
# months, and trades the best fifth of its forecasts against the worst.

# %%
runs = {
    label: api.run(
        {"name": "portfolios", "start": "1990-01"},
        model=model,
        name=label,
        split={"test_start": "2005-01", "refit_every": 36},
        strategy=["hl", "equal_weight"],
        sorts={"groups": 5},
    )
    for label, model in FIELD.items()
}

# %% [markdown]
# The verdict allows for having picked the best of several. Count the variants that you tried and
# threw away in `earlier_trials`. A positive Diebold-Mariano statistic favours the column.

# %%
race = api.compare(runs, earlier_trials=0)
print(race.verdict)
print(race.tables["accuracy"])
print(race.tables["diebold_mariano"])

# %% [markdown]
# `save` writes a page, every table as LaTeX and CSV, and every figure as PDF. This paper takes
# two of the tables and a figure; compile it with `pdflatex paper.tex` in its folder.

# %%
PAPER = r"""\documentclass[12pt]{article}
\usepackage{booktabs, graphicx}
\begin{document}
\input{tables/compare_accuracy.tex}
\input{tables/compare_diebold_mariano.tex}
\noindent\includegraphics[width=\linewidth]{figures/compare_cumulative.pdf}
\end{document}
"""
print(race.save(FOLDER))
(FOLDER / "paper.tex").write_text(PAPER)
