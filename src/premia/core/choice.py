"""What a user said about a source's columns, carried by the raw panel to its preparation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Choice:
    """The `data.*` keys that also concern derived signals and the look-ahead screens."""

    characteristics: tuple[str, ...] | None = None
    """The predictors that were asked for by name, of the file or derived; None for all."""
    exclude: tuple[str, ...] = ()
    """The predictors that were left out by name, of the file or derived."""
    trusted: tuple[str, ...] = ()
    """The columns that no look-ahead screen may stop."""
    has_characteristics: bool | None = None
    """Whether the file has a characteristic besides the columns with a role, chosen or not.

    None leaves it to the panel's own names.
    """
