"""Polls each pool on a schedule and stores the result."""
