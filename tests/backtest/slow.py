"""Models that a worker process can import."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from premia.api import Fit, FitError, Model
from premia.core.events import emit
from premia.models.linear import OLS


class Witnessed(OLS):
    """Least squares that signs `folder`, and waits until a second process has."""

    folder: bytes  # as text, its content would key the cache
    survivor: int | None = None  # any other process is killed
    fails_from: int = 10_000

    def fit(self, window):
        folder, deadline = Path(self.folder.decode()), time.time() + 90
        (folder / str(os.getpid())).touch()
        if self.survivor not in (None, os.getpid()):
            os.kill(os.getpid(), 9)
        while len(list(folder.iterdir())) < 2 and time.time() < deadline:
            time.sleep(0.05)
        if window.train.n_months >= self.fails_from:
            raise FitError(f"no fit on {window.train.n_months} months")
        emit("epoch", process=os.getpid())
        return super().fit(window)


@dataclass(frozen=True)
class Count(Fit):
    earlier: int

    def predict(self, month):
        return month.x[:, 0]

    def summary(self):
        return {"earlier": self.earlier}

    def state(self):
        return {"fits": np.array(self.earlier + 1)}


class Warm(Model):
    def fit(self, window):
        return Count(int(window.previous.get("fits", 0)))
