"""Where samples come from. Internal: see docs/architecture.md."""
