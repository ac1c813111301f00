"""Boards: named sets of pinned charts, each kept as a small TOML text."""
