"""Amounts as they stand in a sentence."""


def number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def count_of(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"
