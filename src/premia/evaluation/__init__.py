"""Tables and statistical tests, computed from a run's `Record` alone."""
