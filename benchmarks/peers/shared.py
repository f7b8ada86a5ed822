"""The parts of the lasso job that both peers do alike."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

L1 = np.array([2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 5e-5, 2e-5, 1e-5])
KEYS = ("date", "asset", "ret", "industry")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for name in ("panel", "macro", "out"):
        parser.add_argument(name, type=Path)
    for name in ("train", "validation", "every_nth_refit"):
        parser.add_argument(name, type=int)
    return parser.parse_args()


def read_macro(path: Path) -> pd.DataFrame:
    macro = pd.read_csv(path, index_col="date", parse_dates=True)
    return ((macro - macro.expanding().mean()) / macro.expanding().std()).fillna(0)


def error_root(gram, scores, beta, l1, mean_square):
    """A square root of the month-clustered covariance of [intercept, slopes]."""
    rows, means = gram[0, 0], gram[0] / gram[0, 0]
    squares = np.diag(gram) - rows * means**2
    centred = scores - np.outer(scores[:, 0], means)
    noise = np.maximum(mean_square, (centred**2).sum(0) / np.where(squares > 1e-6, squares, np.inf))
    prior = (beta == 0) * (rows * l1 / 2) ** 2 / (2 * noise)
    bread, pull = np.linalg.pinv(gram + np.diag(prior), 1e-13, hermitian=True), scores.sum(0)
    meat = scores.T @ scores + np.outer(pull, pull) + np.diag(noise * prior)
    values, vectors = np.linalg.eigh(bread @ meat @ bread)
    return vectors * np.sqrt(values.clip(0))


def write_report(returns: pd.DataFrame, out: Path) -> None:
    """Far less than premia's report: one table and one figure."""
    returns.to_csv(out / "returns.csv", index=False)
    wide = returns.pivot(index="date", columns="portfolio", values="ret")
    wide.cumsum().plot()
    plt.savefig(out / "cumulative.svg")
    table = pd.DataFrame({"mean": wide.mean(), "sharpe": wide.mean() / wide.std() * 12**0.5})
    (out / "report.html").write_text(table.to_html() + '<img src="cumulative.svg">')
