"""The simulated pool. Internal: see docs/architecture.md."""
