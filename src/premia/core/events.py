"""What happens during a run, told to whoever listens while it goes on.

Values are plain numbers and text, never a stock's row. The kinds are:

- `epoch`: fit_date, candidate, member, epoch, metrics.
- `refit`: fit_date, done, total, summary, curves. Also for a refit that the cache supplies.
- `month`: date, done, total, mean_forecast, mean_se, portfolios (name -> ret, net, turnover).
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Event:
    """One thing that happened."""

    kind: str
    values: dict[str, Any]


Listener = Callable[[Event], None]
"""Hears each event. It must return at once, and may be called from any thread."""

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())
_labels: ContextVar[tuple[tuple[str, Any], ...]] = ContextVar("labels", default=())


def emit(kind: str, **values: Any) -> None:
    """Tell the listeners, if there are any."""
    for listener in _listeners.get():
        listener(Event(kind, dict(_labels.get()) | values))


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Hear the events of the code in the block, those of its worker processes included."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """Nobody hears the block: for a side run, whose months are not the run's own."""
    token = _listeners.set(())
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def labelled(**labels: Any) -> Iterator[None]:
    """Add `labels` to the values of each event in the block."""
    token = _labels.set((*_labels.get(), *labels.items()))
    try:
        yield
    finally:
        _labels.reset(token)
