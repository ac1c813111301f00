"""The command line, the pages and the HTTP routes. Internal: see docs/architecture.md."""
