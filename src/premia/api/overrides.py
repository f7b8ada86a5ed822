"""The command line's overrides, as Hydra's grammar reads them."""

import itertools
from collections.abc import Sequence

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import OverrideParseException

from premia.core.errors import ConfigError

MOST_JOBS = 10_000  # in one sweep: Hydra composes them all before it starts the first
QUOTING = (
    "A value with spaces, accents, commas, parentheses, = or ~ needs inner quotes, as in "
    "\"data.path='~/données (1).csv'\"."
)


def parse(overrides: Sequence[str], loader: ConfigLoader | None = None) -> list[Override]:
    """Each override's key, value and kind. Only `glob(...)` needs a `loader`."""
    try:
        return OverridesParser.create(loader).parse_overrides(list(overrides))
    except OverrideParseException as error:
        advice = QUOTING if "=" in error.override else "Write it as key=value. See premia --help."
        raise ConfigError(f"Cannot read the override {error.override}\n{advice}") from error


def choices(override: Override, most: int = MOST_JOBS + 1) -> list[str]:
    """The first overrides that jobs get in the place of this one; an interval's start."""
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if override.is_interval_sweep():
        return [f"{override.get_key_element()}={override.value().start}"]  # type: ignore[union-attr]
    values = itertools.islice(override.sweep_string_iterator(), most)
    return [f"{override.get_key_element()}={value}" for value in values]


def refuse_sweeps(overrides: Sequence[str]) -> None:
    """Stop if an override gives a key several values, in a run that is no sweep."""
    for override in parse(overrides):
        if override.is_sweep_override():
            raise ConfigError(
                f"{override.input_line} lists several values. Add --multirun (-m) for a job "
                "with each, put [brackets] around a list, or inner quotes around text."
            )


def text_override(key: str, value: str) -> str:
    """An override that sets a key to any text."""
    return f"++{key}={QuotedString(value, Quote.single).with_quotes()}"
