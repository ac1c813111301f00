"""HTCondor's text, read without its bindings. Internal: see docs/architecture.md."""
