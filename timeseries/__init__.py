"""Stored samples and what is worked out from them. Internal: see docs/architecture.md."""
