"""Daemons that are gone, late, overloaded or at a limit."""
