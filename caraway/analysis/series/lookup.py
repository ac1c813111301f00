"""Finding what a user has named, or saying what they may have meant."""

from collections.abc import Sequence
from difflib import get_close_matches

from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.records import PoolInfo

_MOST_LISTED = 8


def find_pool(history: History, name: str) -> PoolInfo:
    pools = {pool.name: pool for pool in history.pools()}
    if name not in pools:
        raise unknown("pool", name, list(pools))
    return pools[name]


def unknown(what: str, value: str, known: Sequence[str]) -> InputError:
    value = value[:200]
    close = get_close_matches(value, known, n=3) if len(known) > _MOST_LISTED else []
    advice = f"did you mean {' or '.join(close)}?" if close else choices(known)
    return InputError(f"unknown {what} {value!r}; {advice}")


def choices(known: Sequence[str]) -> str:
    if not known:
        return "none is stored yet"
    rest = len(known) - _MOST_LISTED
    more = f" and {rest} more" if rest > 0 else ""
    return f"use one of {', '.join(known[:_MOST_LISTED])}{more}"
