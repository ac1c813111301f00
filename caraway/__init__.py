"""The library behind Caraway. Its modules are internal: see docs/architecture.md."""
