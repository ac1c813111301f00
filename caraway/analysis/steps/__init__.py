"""Samples summed up over equal steps of time."""
