"""The simulated negotiator: its cycles and matchmaking."""
