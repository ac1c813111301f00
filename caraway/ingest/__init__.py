"""Turns ads into the records that are stored."""
