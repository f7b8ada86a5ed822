"""The sections of a run's report: its text and figures, around the tables of `evaluation`."""
