"""Amounts as they stand in a sentence."""

from collections.abc import Sequence


def number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def count_of(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 5) -> str:
    """Such as "a, b and 7 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
