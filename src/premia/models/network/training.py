"""Fits any `Trainable`: every candidate of its grid and every member, and then the choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from premia.core.arrays import Arrays, Floats
from premia.core.errors import FitError
from premia.core.events import emit
from premia.core.model import Fit, Window
from premia.models.implied import from_scores, from_weights, portfolio_loss
from premia.models.network import loop
from premia.models.network.learner import Learner, seeded
from premia.models.network.lightning import Output
from premia.models.network.samples import Samples
from premia.models.network.scaling import Scaling, by_month
from premia.models.network.stopping import Metrics, Supervisor, Trained, as_arrays
from premia.models.network.trainable import Trainable

COLLAPSED = 1e-3  # the forecasts' standard deviation, as a share of the returns'
COLLAPSE_WARNING = (
    "The network collapsed to a constant, so its ranking of the stocks means nothing. "
    "The predictors may hold no signal, or the penalties may be too high."
)


@dataclass(frozen=True)
class TrainedModules:
    """One candidate's trained modules."""

    candidate: Trainable
    scaling: Scaling
    seeds: tuple[int, ...]
    modules: Sequence[Trained]

    @property
    def outputs(self) -> Floats:
        """Their mean, for the held-out rows."""
        return np.asarray(np.mean([module.outputs for module in self.modules], axis=0))

    def curves(self) -> dict[str, list[float]]:
        """The modules' mean, in which one that has stopped stays at its last value."""
        tables = [pd.DataFrame(module.history) for module in self.modules]
        epochs = range(max(map(len, tables)))
        padded = pd.concat([table.reindex(epochs).ffill().bfill() for table in tables])
        return {str(name): curve.tolist() for name, curve in padded.groupby(level=0).mean().items()}


def train(model: Trainable, window: Window) -> Fit:
    """The ensemble, among the grid's, whose mean output does best on the validation months."""
    rng = np.random.default_rng(window.seed)
    samples, stacks = Samples(model, window, rng), model.stacks()
    example = samples.example()
    kind = model.learner(stacks[0], samples.standard, seed=0).kind(example)
    loss = _validation_loss(kind, samples)

    ensembles: list[TrainedModules] = []
    carried: dict[str, Floats] = {}
    for number, stack in enumerate(stacks):
        scaling = samples.scaling(stack[0].screening[0])
        seeds, runs = tuple(rng.integers(2**31, size=model.runs).tolist()), []
        for member, seed in enumerate(seeds):
            learner, prefix = model.learner(stack, scaling, seed), f"{number}.{member}."
            if model.warm_start:
                _resume(learner, window.previous, prefix)
            report = partial(_emit, len(ensembles), member)
            supervisor = Supervisor(model, learner, samples, loss, report)
            with seeded(seed + 1):
                loop.run(supervisor, scaling)
            runs.append(supervisor.results())
            weights = as_arrays(supervisor.best)
            if number == member == 0:
                _check_rebuilt(learner, model.learner(stack, scaling, seed), weights, example)
            if model.warm_start:
                carried |= {prefix + name: values for name, values in weights.items()}
        for candidate, modules in zip(stack, zip(*runs, strict=True), strict=True):
            ensembles.append(TrainedModules(candidate, scaling, seeds, modules))

    finite = [ensemble for ensemble in ensembles if np.isfinite(ensemble.outputs).all()]
    if not finite:
        raise FitError("The network diverged in its first epoch. Lower its learning_rate.")
    fit = _fit(min(finite, key=lambda ensemble: loss(ensemble.outputs)), kind, carried)
    if kind == "premiums":
        return fit
    return from_weights(fit, window) if kind == "weights" else from_scores(fit, window)


def _fit(best: TrainedModules, kind: Output, carried: Arrays) -> Fit:
    model = best.candidate
    notes = {**model.chosen(), "best_epoch": round(np.mean([m.epoch for m in best.modules]))}
    if best.outputs.std() <= COLLAPSED * (kind == "premiums"):
        notes["warning"] = COLLAPSE_WARNING
    if kind != "premiums":
        notes["output"] = kind
    weights = tuple(module.weights for module in best.modules)
    return model.fit_type(model, best.scaling, best.seeds, weights, notes, best.curves(), carried)


def _validation_loss(kind: Output, samples: Samples) -> Callable[[Floats], float]:
    """The squared error of premiums; for scores and weights, their portfolio's loss."""
    panel, rows = samples.window.validation, samples.held_out
    target = samples.standard.targets(panel, rows)
    if kind == "premiums":
        return lambda outputs: float(np.mean((outputs - target) ** 2))
    months = by_month(panel, rows)

    def loss(outputs: Floats) -> float:
        weights = [outputs[m] - outputs[m].mean() * (kind == "scores") for m in months]
        returns = [np.mean(w * target[m]) for w, m in zip(weights, months, strict=True)]
        return portfolio_loss(np.array(returns))

    return loss


def _check_rebuilt(trained: Learner, rebuilt: Learner, weights: Arrays, z: Floats) -> None:
    """Forecasts come from a module that is built again, so all that was learned must be stored."""
    trained.module.cpu().float()
    learned, stored = (each.restored(weights).predict(z) for each in (trained, rebuilt))
    if not np.allclose(learned, stored, rtol=1e-3, atol=1e-5, equal_nan=True):
        raise FitError(
            f"{type(trained.module).__name__} gives other outputs once it is built again from its "
            "state_dict. Keep all that it learns in parameters or buffers (register_buffer), and "
            "draw no random numbers in `forward` outside training."
        )


def _resume(learner: Learner, previous: Arrays, prefix: str) -> None:
    """From the last refit's weights, unless a new industry has changed their shapes."""
    state = learner.state()
    weights = {name: previous[prefix + name] for name in state if prefix + name in previous}
    if all(values.shape == state[name].shape for name, values in weights.items()):
        learner.load(weights)


def _emit(first: int, member: int, place: int, epoch: int, metrics: Metrics) -> None:
    emit("epoch", candidate=first + place, member=member, epoch=epoch, metrics=metrics)
