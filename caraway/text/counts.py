"""Amounts as they stand in a sentence."""

from collections.abc import Sequence


def number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def count_of(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 5) -> str:
    """Such as "a, b and 7 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def first_few(lines: Sequence[str], most: int, of: str = "") -> list[str]:
    """With a last line such as "and 7 more", if there are more."""
    more = [f"and {len(lines) - most:,} more {of}".rstrip()] if lines[most:] else []
    return [*lines[:most], *more]


def sentence(clause: str, name: str = "") -> str:
    """With a full stop, and a capital unless it begins with that name."""
    first = clause[:1] if clause.startswith(f"{name} ") else clause[:1].upper()
    return f"{first}{clause[1:].removesuffix('.')}."
