"""The simulated machines and their slots."""
