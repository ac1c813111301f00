"""Takes out of a remedy the settings that a pool already has."""

from caraway.condor.config import Config
from caraway.condor.config.functions import number
from caraway.errors import InputError

_SUBSYSTEMS = ("SCHEDD", "NEGOTIATOR", "STARTD", "COLLECTOR", "MASTER")
_NOTHING_LEFT = "# The settings that would help are already in the config."


def without_settings(remedy: str, config: Config) -> str:
    """A comment that ends in a colon introduces the settings below it, and goes with them."""
    kept: list[str] = []
    for line in reversed(remedy.splitlines()):
        introduces_nothing = line.endswith(":") and (not kept or kept[-1].startswith("#"))
        if not (introduces_nothing if line.startswith("#") else _is_set(line, config)):
            kept.append(line)
    return "\n".join(reversed(kept)) if kept or not remedy else _NOTHING_LEFT


def _is_set(line: str, config: Config) -> bool:
    knob, _, advised = (part.strip() for part in line.partition("="))
    try:
        subsystems = [each for each in _SUBSYSTEMS if config.is_set(knob, each)] or [""]
        values = [config.text(knob, each) or "" for each in subsystems]
    except InputError:
        return False
    if advised.startswith(f"$({knob})"):
        added = advised.removeprefix(f"$({knob})").strip().lower()
        return any(added in value.lower().replace(",", " ").split() for value in values)
    return any(_plain(value) == _plain(advised) for value in values)


def _plain(value: str) -> str:
    amount = number(value)
    return "".join(value.lower().split()) if amount is None else f"{amount:g}"
