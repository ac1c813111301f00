"""Figures worked out from a pool's history."""
