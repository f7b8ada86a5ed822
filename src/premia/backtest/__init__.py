"""The walk-forward engine, which alone slices time, and portfolio accounting."""
