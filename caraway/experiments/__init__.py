"""Runs of the twin: scenarios, what-ifs and their outcomes."""
