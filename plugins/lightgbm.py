"""Gradient-boosted trees. They need `pip install lightgbm`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from premia.api import (
    ConfigError,
    Fit,
    Floats,
    Grid,
    Ints,
    Model,
    Panel,
    Summary,
    Window,
    labelled_rows,
    predictors,
    register,
)


@dataclass(frozen=True)
class Trees(Fit):
    """A fitted forest, kept as LightGBM's own text so that the cache can store it."""

    text: str
    settings: "LightGBM"  # with the chosen depth and number of trees

    @cached_property
    def booster(self) -> Any:
        """The `lightgbm.Booster`."""
        return _library().Booster(model_str=self.text)

    def predict(self, month: Panel) -> Floats:
        return np.asarray(self.booster.predict(predictors(month)))

    def summary(self) -> Summary:
        return {"depth": self.settings.depth[0], "trees": self.settings.trees}


@register("lightgbm")
class LightGBM(Model):
    """Shallow trees, stopped early on the validation months."""

    tuned: ClassVar = True

    depth: Grid[PositiveInt] = (1, 3)
    """Of each tree."""
    trees: PositiveInt = 300
    """The most trees that are grown."""
    patience: PositiveInt = 30
    """Trees without a better validation loss before stopping."""
    learning_rate: PositiveFloat = 0.05
    """The weight of each new tree."""
    l2: NonNegativeFloat = 1.0
    """The penalty on the squared leaf values."""
    leaf_share: float = Field(default=0.01, gt=0, le=0.5)
    """The least share of the rows in a leaf."""

    def fit(self, window: Window) -> Trees:
        train = _library().Dataset(*labelled_rows(window.train), params=_DATASET)
        held_out = train.create_valid(*labelled_rows(window.validation))
        fits = []
        for candidate in self.candidates():
            stopping = _library().early_stopping(self.patience, verbose=False)
            booster = candidate._train(train, window, valid_sets=[held_out], callbacks=[stopping])
            chosen = candidate.model_copy(update={"trees": max(booster.best_iteration, 1)})
            fits.append(
                (booster.best_score["valid_0"]["l2"], Trees(booster.model_to_string(), chosen))
            )
        return min(fits, key=lambda scored: scored[0])[1]

    def refit(self, fit: Fit, window: Window, months: Ints) -> Trees:
        """A bootstrap draw keeps the chosen depth and number of trees."""
        assert isinstance(fit, Trees)
        train = _library().Dataset(*labelled_rows(window.train.resample(months)), params=_DATASET)
        return Trees(fit.settings._train(train, window).model_to_string(), fit.settings)

    def _train(self, train: Any, window: Window, **options: Any) -> Any:
        parameters = {
            "objective": "l2",
            "max_depth": self.depth[0],
            "num_leaves": 2 ** min(self.depth[0], 10),
            "learning_rate": self.learning_rate,
            "lambda_l2": self.l2,
            "min_data_in_leaf": max(int(self.leaf_share * window.train.n_rows), 1),
            "seed": window.seed,
            "deterministic": True,
            "force_col_wise": True,
        }
        return _library().train(parameters | _DATASET, train, self.trees, **options)


_DATASET = {"max_bin": 63, "feature_pre_filter": False, "data_random_seed": 0, "verbosity": -1}


def _library() -> Any:
    try:
        import lightgbm
    except ImportError as error:
        raise ConfigError("model=lightgbm needs LightGBM: pip install lightgbm") from error
    return lightgbm
