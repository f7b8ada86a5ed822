"""What premia adds to Lightning's loop: averaged weights, early stopping and the epoch's record."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from premia.core.arrays import Arrays, Floats
from premia.core.errors import ConfigError
from premia.models.network.learner import Learner, evaluating
from premia.models.network.samples import Samples
from premia.models.network.trainable import Trainable

Metrics = dict[str, float]
USUAL_MONITOR = "val_loss"  # the name in Lightning's own documentation


@dataclass(frozen=True)
class Trained:
    """One candidate's part of one module, at its best epoch."""

    weights: Arrays
    epoch: int  # from 1
    outputs: Floats  # for the held-out rows; NaN if no epoch gave a finite loss
    history: list[Metrics]  # of every epoch


class MovingAverage:
    """Of a module's weights. Its memory grows by a third of the steps, to half a pass."""

    def __init__(self, learner: Learner, steps_in_a_pass: int) -> None:
        self.current = [values for values in learner.state().values() if values.is_floating_point()]
        # Tied weights appear once for each name, and must be exchanged only once.
        self.current = list({values.data_ptr(): values for values in self.current}.values())
        self.means = [values.clone() for values in self.current]
        self.steps, self.longest = 0, steps_in_a_pass / 2 + 2 / 3

    def update(self) -> None:
        """Take in one step."""
        self.steps += 1
        memory = min((self.steps + 2) / 3, self.longest)
        for mean, current in zip(self.means, self.current, strict=True):
            mean.lerp_(current, 1 / memory)

    def exchange(self) -> None:
        """Put the averages in the module, or take them out again."""
        for mean, current in zip(self.means, self.current, strict=True):
            held = current.clone()
            current.copy_(mean)
            mean.copy_(held)


class Supervisor:
    """A Lightning callback and logger: keeps each candidate's best epoch, and stops training.

    An epoch is judged by the module's own monitored metric if it has one, and else by `loss`,
    which maps outputs for the held-out rows to a number.
    """

    def __init__(
        self,
        model: Trainable,
        learner: Learner,
        samples: Samples,
        loss: Callable[[Floats], float],
        report: Callable[[int, int, Metrics], None],
    ) -> None:
        self.model, self.learner, self.samples = model, learner, samples
        self.loss, self.report = loss, report
        self.best = {name: values.clone() for name, values in learner.state().items()}
        self.lowest = np.full(learner.candidates, np.inf)
        self.best_epoch = np.zeros(learner.candidates, int)
        self.outputs = np.full((learner.candidates, len(samples.held_out)), np.nan)
        self.history: list[list[Metrics]] = []  # epochs x candidates
        self.logged: defaultdict[str, list[float]] = defaultdict(list)
        self.step_losses: list[Tensor] = []
        self.average: MovingAverage | None = None
        self.validated = False  # whether the module's validation loop ran in this epoch
        self.unreported: list[Metrics] = []

    def results(self) -> list[Trained]:
        """One for each candidate."""
        return [
            Trained(
                as_arrays(self.learner.share(self.best, place)),
                int(self.best_epoch[place]) + 1,
                self.outputs[place],
                [epoch[place] for epoch in self.history],
            )
            for place in range(self.learner.candidates)
        ]

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """Hear what the module and the callbacks log."""
        for name, value in metrics.items():
            if name != "epoch":
                self.logged[name].append(float(value))

    def on_train_start(self, trainer: Any, module: Any) -> None:
        """By now the weights are on their device."""
        if self.model.averaging:
            self.average = MovingAverage(self.learner, self.samples.steps_in_a_pass)
        self.logged.clear()  # of Lightning's sanity check

    def on_train_batch_end(self, trainer: Any, module: Any, step: Any, *batch: Any) -> None:
        """Note the step's loss and weights."""
        if step and "loss" in step:
            self.step_losses.append(self.learner.losses(step))
        if self.average:
            self.average.update()

    def on_validation_start(self, trainer: Any, module: Any) -> None:
        """The module's own validation sees the weights that would be kept."""
        self._exchange()

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        """Training goes on from the weights that it had."""
        self._exchange()
        self.validated = not trainer.sanity_checking

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        """Judge the epoch, unless the Trainer was told to validate less often."""
        if self.validated or not trainer.enable_validation:
            self._judge(trainer)
            waited = trainer.current_epoch - self.best_epoch.max()
            trainer.should_stop |= bool(waited >= self.model.patience)
        self.validated = False

    def on_train_epoch_start(self, trainer: Any, module: Any) -> None:
        """Only now have all of the last epoch's metrics been logged."""
        self._report(trainer.current_epoch)

    def on_train_end(self, trainer: Any, module: Any) -> None:
        """Report the last epoch. A training too short to be validated is judged here."""
        if not (self.history or self.unreported):
            self._judge(trainer)
        self._report(trainer.current_epoch)

    def _judge(self, trainer: Any) -> None:
        self._exchange()
        with torch.no_grad(), evaluating(self.learner.module):
            outputs = self._held_out_outputs(trainer.precision_plugin)
        losses = np.array([self.loss(each) for each in outputs]) * self.learner.loss_unit
        own = self._monitored(trainer)
        scores = np.where(np.isfinite(losses), losses if own is None else own, np.nan)
        for place in np.flatnonzero(scores < self.lowest).tolist():
            self.lowest[place], self.best_epoch[place] = scores[place], trainer.current_epoch
            self.outputs[place] = outputs[place]
            current = self.learner.share(self.learner.state(), place)
            for name, kept in self.learner.share(self.best, place).items():
                kept.copy_(current[name])
        self._exchange()

        trainer.callback_metrics["validation_loss"] = torch.tensor(losses.min())  # for callbacks
        self.unreported = [{"validation_loss": loss} for loss in losses.tolist()]
        if self.step_losses:
            means = torch.stack(self.step_losses).float().mean(0).tolist()
            for metrics, mean in zip(self.unreported, means, strict=True):
                metrics["train_loss"] = mean * self.learner.loss_unit
            self.step_losses.clear()

    def _held_out_outputs(self, precision: Any) -> Floats:
        with precision.forward_context():
            pieces = [
                self.learner.outputs(precision.convert_input(z)) for z, _ in self.samples.validation
            ]
        return torch.cat(pieces, dim=1).cpu().double().numpy()

    def _monitored(self, trainer: Any) -> float | None:
        """The module's own score, of which less is better."""
        value = trainer.callback_metrics.get(self.learner.monitor or USUAL_MONITOR)
        if value is None and self.learner.monitor:
            known = ", ".join(sorted(trainer.callback_metrics)) or "nothing"
            raise ConfigError(
                f"model.monitor={self.learner.monitor} is not among what the module logs: {known}."
            )
        return None if value is None else float(-value if self.learner.maximise else value)

    def _report(self, epoch: int) -> None:
        if not self.unreported:
            return
        logged = {name: float(np.mean(values)) for name, values in self.logged.items()}
        self.history.append([metrics | logged for metrics in self.unreported])
        self.logged.clear()
        self.unreported = []
        for place, metrics in enumerate(self.history[-1]):
            self.report(place, epoch, metrics)

    def _exchange(self) -> None:
        if self.average:
            self.average.exchange()


def as_arrays(state: Mapping[str, Tensor]) -> Arrays:
    """Copies on the processor. NumPy has no bfloat16."""
    widened = {k: v.float() if v.dtype == torch.bfloat16 else v for k, v in state.items()}
    return {name: values.cpu().numpy().copy() for name, values in widened.items()}
