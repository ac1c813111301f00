"""A ClassAd as plain Python data."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Expression:
    """An attribute that is not a literal, kept as its unevaluated text."""

    text: str


# None is ClassAd's undefined.
Value = int | float | bool | str | Expression | None
Ad = dict[str, Value]
