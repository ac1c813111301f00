"""The server, its access rules and its routes."""
