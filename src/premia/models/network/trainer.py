"""The config group `trainer`: the arguments of Lightning's Trainer."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from premia.core.component import TARGET, Settings, section
from premia.core.validation import suggestion

# Lightning is published twice, and neither Trainer takes the other's modules or callbacks.
PACKAGES = ("lightning.pytorch", "pytorch_lightning")
_ONE_PROCESS = "a fit runs on one device; `workers` and sweeps spread the work"
_RESERVED = {
    "num_nodes": _ONE_PROCESS,
    "strategy": _ONE_PROCESS,
    "barebones": "it would silence the module's logging",
}


def find_class(target: str, package: str = "pytorch_lightning") -> Any:
    """What a `_target_` names. Lightning's own classes come from `package`."""
    path = target if "." in target else f"{package}.callbacks.{target}"
    for other in PACKAGES:
        if target.startswith(f"{other}."):
            path = package + target.removeprefix(other)
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import {target}: {error}") from error


def _listed(callbacks: Any) -> Any:
    """One callback, a list, or a mapping from labels, as a list of `{_target_: ...}`."""
    if isinstance(callbacks, Mapping) and TARGET not in callbacks:
        callbacks = [callback for callback in callbacks.values() if callback is not None]
    listed = callbacks if isinstance(callbacks, list | tuple) else [callbacks]
    specs = [{TARGET: spec} if isinstance(spec, str) else spec for spec in listed]
    if not all(isinstance(spec, Mapping) and isinstance(spec.get(TARGET), str) for spec in specs):
        raise ValueError(
            "each training needs callbacks of its own, so give them as "
            "{_target_: package.Class, key: value}"
        )
    return specs


@section("trainer")
class TrainerSettings(Settings):
    """Lightning's Trainer, for the networks. Any other key is passed to it as an argument."""

    model_config = ConfigDict(extra="allow")

    accelerator: Literal["cpu", "gpu", "cuda", "mps", "auto"] = "cpu"
    """Where to train. `gpu` is CUDA or Apple's GPU, whichever is there."""
    precision: str | int = "auto"
    """As Lightning names it. `auto` is 32-true, but bf16-mixed where that speeds up nn1 to nn5."""
    callbacks: Annotated[tuple[dict[str, Any], ...], BeforeValidator(_listed)] = ()
    """Each is `{_target_: package.Class, key: value}`. Lightning's own need only their name."""

    @property
    def arguments(self) -> dict[str, Any]:
        """The Trainer's other arguments, as given."""
        return dict(self.model_extra or {})

    @model_validator(mode="after")
    def _callbacks_can_be_built(self) -> Self:
        for callback in self.callbacks:
            arguments = {key: value for key, value in callback.items() if key != TARGET}
            try:
                inspect.signature(find_class(callback[TARGET])).bind(**arguments)
            except TypeError as error:
                raise ValueError(f"the callback {callback[TARGET]} {error}") from error
        return self

    @model_validator(mode="after")
    def _known_to_lightning(self) -> Self:
        if not self.arguments:
            return self  # without the seconds that importing Lightning takes
        from pytorch_lightning import Trainer

        known = inspect.signature(Trainer).parameters
        for key in self.arguments:
            if key in _RESERVED:
                raise ValueError(f"{key} cannot be set: {_RESERVED[key]}")
            if key not in known:
                raise ValueError(f"Lightning's Trainer has no {key}. {suggestion(key, known)}")
        devices = self.arguments.get("devices", 1)
        if devices != 1 and not (isinstance(devices, list | tuple) and len(devices) == 1):
            raise ValueError(f"devices must be 1, or a list of one number: {_ONE_PROCESS}")
        return self
