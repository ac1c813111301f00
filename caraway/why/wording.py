"""Amounts and lists as they stand in a sentence."""

from collections.abc import Sequence

from caraway.text.counts import count_of, number

MAX_QUOTED_LENGTH = 200
MAX_TOLD_LENGTH = 400
MAX_CLAUSES_NAMED = 3

_KIB_PER_UNIT = {"memory": 1024, "disk": 1}
_SIZE_UNITS = (("TiB", 2**30), ("GiB", 2**20), ("MiB", 2**10), ("KiB", 1))
_NOUNS = {"cpus": "core", "gpus": "GPU"}


def slots_fit(count: int) -> str:
    return f"{count_of(count, 'slot')} {'fits' if count == 1 else 'fit'}"


def quantity(resource: str, amount: float) -> str:
    """Such as 8 cores or 32 GiB. A size is never rounded up, so that asking for it would fit."""
    if resource.lower() in _KIB_PER_UNIT:
        kib = amount * _KIB_PER_UNIT[resource.lower()]
        unit, size = next((each for each in _SIZE_UNITS if kib >= each[1]), _SIZE_UNITS[-1])
        return f"{number(kib * 100 // size / 100)} {unit}"
    noun = _NOUNS.get(resource.lower())
    return count_of(amount, noun) if noun else f"{number(amount)} {resource}"


def quantity_of(resource: str, amount: float) -> str:
    """Such as 8 cores or 32 GiB of memory."""
    what = f" of {resource.lower()}" if resource.lower() in _KIB_PER_UNIT else ""
    return quantity(resource, amount) + what


def joined(parts: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def quoted(clause: str) -> str:
    return f"`{clause}`" if len(clause) <= MAX_QUOTED_LENGTH else f"`{clause[:MAX_QUOTED_LENGTH]}…`"


def listed(clauses: Sequence[str]) -> str:
    more = len(clauses) - MAX_CLAUSES_NAMED
    named = list(map(quoted, clauses[:MAX_CLAUSES_NAMED]))
    return joined(named + ([count_of(more, "more clause")] if more > 0 else []))


def shortened(text: str) -> str:
    """Text from an ad, on one line."""
    line = " ".join(text.split())
    return line if len(line) <= MAX_TOLD_LENGTH else f"{line[:MAX_TOLD_LENGTH]}…"
