"""Simulation studies that are more than one backtest."""
