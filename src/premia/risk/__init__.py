"""Covariances of next month's returns, to pair with any model's mean."""
