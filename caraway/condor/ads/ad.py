"""A ClassAd as plain Python data."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Expression:
    """An attribute that is not a literal, kept as its unevaluated text."""

    text: str


# None is ClassAd's undefined.
Value = int | float | bool | str | Expression | None
Ad = dict[str, Value]


def figure(ad: Ad, attribute: str) -> float | None:
    """An attribute's number, or None if it is missing or anything else."""
    value = ad.get(attribute)
    return float(value) if isinstance(value, int | float) else None
