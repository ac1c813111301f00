"""Runs, clones and forecasts in other processes."""
