"""Saved ads and CSV files."""
