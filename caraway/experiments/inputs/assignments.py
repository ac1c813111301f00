"""`KNOB=VALUE` as an option gives it."""

import re

from caraway.errors import InputError

_ASSIGNMENT = re.compile(r"\s*([\w.]+)\s*=(.*)", re.ASCII)


def split_assignment(text: str, option: str, form: str) -> tuple[str, str]:
    found = _ASSIGNMENT.fullmatch(text.rstrip())
    if not found or "\r" in found[2] or found[2].endswith("\\"):
        raise InputError(f"{text[:80]!r}: give one line of the form {form}", option=option)
    return found[1], found[2].strip()


def assigned_knob(line: str) -> str | None:
    """In upper case. None if the line is no assignment."""
    found = _ASSIGNMENT.fullmatch(line)
    return found[1].upper() if found else None
