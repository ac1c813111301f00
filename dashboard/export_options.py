"""Moved to the library."""

from caraway.api.arguments import split_metrics

__all__ = ["split_metrics"]
