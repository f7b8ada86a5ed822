"""Faults that the user can mend. The command line prints them without a traceback."""


class PremiaError(Exception):
    """A run cannot go on; the message says why and what to do."""


class ConfigError(PremiaError):
    """A setting, or a combination of components, cannot work."""


class DataError(PremiaError):
    """The input is wrong or ambiguous."""


class FitError(PremiaError):
    """An estimator or optimiser did not reach a usable answer."""
