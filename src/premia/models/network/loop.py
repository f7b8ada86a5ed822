"""One module's training under Lightning's Trainer."""

import importlib
import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from premia.core.component import TARGET
from premia.core.errors import ConfigError
from premia.models.network.learner import StackedLearner
from premia.models.network.scaling import Scaling
from premia.models.network.stopping import Supervisor
from premia.models.network.trainer import PACKAGES, find_class

BFLOAT16_BATCH = 1024  # smaller batches are slowed by the conversions
BROADCAST = r"Using a target size .* that is different to the input size"


def run(supervisor: Supervisor, scaling: Scaling) -> None:
    """Train the supervisor's module on its samples, in the given units."""
    module, samples = supervisor.learner.module, supervisor.samples
    package = _package_of(module)
    if package is None:
        raise ConfigError(f"model={supervisor.model.name}: {module!r} is not a LightningModule.")
    faults = importlib.import_module(f"{package}.utilities.exceptions")
    with _quiet_lightning(package):
        try:
            trainer = _trainer(package, supervisor)
            samples.prepare(scaling, trainer.strategy.root_device)
            trainer.fit(module, samples, samples.validation if _validates(module) else None)
        except faults.MisconfigurationException as error:
            raise ConfigError(f"Lightning cannot train {type(module).__name__}: {error}") from error
        except UserWarning as error:
            if not re.match(BROADCAST, str(error)):
                raise
            raise ConfigError(
                f"{type(module).__name__}'s loss compares every row with every other: {error} "
                "A target has one number a row, so end `forward` with .squeeze(-1)."
            ) from error


def _trainer(package: str, supervisor: Supervisor) -> Any:
    lightning, settings = importlib.import_module(package), supervisor.model.trainer
    callback, logger = _adapters(package)
    try:
        given = _built({"callbacks": list(settings.callbacks), **settings.arguments}, package)
        callbacks, loggers = given.pop("callbacks"), given.pop("logger", None) or []
        if foreign := [c for c in callbacks if not isinstance(c, lightning.Callback)]:
            raise ValueError(f"{type(foreign[0]).__name__} is not a Callback of {package}")

        def wanted(kind: type) -> bool:
            return any(isinstance(each, kind) for each in callbacks)

        environments = importlib.import_module(f"{package}.plugins.environments")
        defaults = {
            "devices": 1,
            "max_epochs": supervisor.model.epochs,
            "num_sanity_val_steps": 0,
            "log_every_n_steps": 1,
            "enable_checkpointing": wanted(lightning.callbacks.Checkpoint),
            "enable_progress_bar": wanted(lightning.callbacks.ProgressBar),
            "enable_model_summary": wanted(lightning.callbacks.ModelSummary),
            "plugins": [environments.LightningEnvironment()],  # a SLURM job is still one process
        }
        others = [] if loggers is True else loggers if isinstance(loggers, list) else [loggers]
        return lightning.Trainer(
            accelerator=_available(settings.accelerator),
            precision=_precision(supervisor),
            callbacks=[callback(supervisor), *callbacks],
            logger=[*others, logger(supervisor)],
            **defaults | given,
        )
    except (TypeError, ValueError) as error:
        raise ConfigError(f"trainer: {error}") from error


@cache
def _adapters(package: str) -> tuple[type, type]:
    """A callback and a logger of this package, which hand all that they hear to a supervisor."""
    lightning: Any = importlib.import_module(package)

    class Callback(lightning.Callback):  # type: ignore[misc]
        def __init__(self, supervisor: Supervisor) -> None:
            for hook in dir(supervisor):
                if hook.startswith("on_"):
                    setattr(self, hook, getattr(supervisor, hook))

    class Logger(lightning.loggers.logger.DummyLogger):  # type: ignore[misc]
        def __init__(self, supervisor: Supervisor) -> None:
            super().__init__()
            self.log_metrics = supervisor.log_metrics

    return Callback, Logger


def _built(value: Any, package: str) -> Any:
    """With each `_target_` instantiated. Lightning's own classes come from `package`."""
    if isinstance(value, list | tuple):
        return [_built(item, package) for item in value]
    if not isinstance(value, Mapping):
        return value
    arguments = {key: _built(item, package) for key, item in value.items()}
    if TARGET not in arguments:
        return arguments
    return find_class(str(arguments.pop(TARGET)), package)(**arguments)


def _package_of(module: Any) -> str | None:
    homes = [base.__module__ for base in type(module).__mro__]
    return next((name for name in PACKAGES if f"{name}.core.module" in homes), None)


def _validates(module: Any) -> bool:
    """Whether the module has a `validation_step` beside Lightning's empty one."""
    return sum("validation_step" in vars(base) for base in type(module).__mro__) > 1


def _available(accelerator: str) -> str:
    present: dict[str, Any] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
    }
    wanted = present if accelerator == "gpu" else present.keys() & {accelerator}
    if wanted and not any(present[name]() for name in wanted):
        raise ValueError(
            f"accelerator={accelerator} found no device. It needs a CUDA device with a CUDA build "
            "of torch, or Apple's GPU."
        )
    return accelerator


def _precision(supervisor: Supervisor) -> str | int:
    """bfloat16 halves the time of a stack's large batches, on a processor that has it."""
    settings = supervisor.model.trainer
    if settings.precision != "auto":
        return settings.precision
    gains = (
        isinstance(supervisor.learner, StackedLearner)
        and settings.accelerator == "cpu"
        and supervisor.samples.batch_size >= BFLOAT16_BATCH
        and torch.cpu.get_capabilities().get("avx512_bf16")
    )
    return "bf16-mixed" if gains else "32-true"


@contextmanager
def _quiet_lightning(package: str) -> Iterator[None]:
    """Lightning greets every Trainer with hardware notes and tips; a run makes dozens."""
    previous = logging.root.manager.disable
    logging.disable(max(previous, logging.INFO))
    try:
        with warnings.catch_warnings():
            tips = importlib.import_module(f"{package}.utilities.warnings").PossibleUserWarning
            warnings.simplefilter("ignore", tips)
            warnings.filterwarnings("ignore", ".*LeafSpec.*")
            warnings.filterwarnings("error", BROADCAST)
            yield
    finally:
        logging.disable(previous)
