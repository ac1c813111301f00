"""The numbers under which a kind's attributes are stored."""

import json
from collections.abc import Collection, Iterable
from functools import lru_cache

from caraway.limits import MAX_STORED_ATTRIBUTES
from caraway.model.metrics import is_declared
from caraway.store.backends.database import StoreError

_FREE = ""


class Attributes:
    """Never changed once made, so it is shared between threads and survives a rollback."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names: tuple[str, ...] = tuple(json.loads(text))
        self.numbers = {name: number for number, name in enumerate(self.names) if name != _FREE}

    def including(self, names: Iterable[str]) -> "Attributes":
        """These attributes, and new names in the free places and then at the end."""
        added = list(names)
        if not added:
            return self
        unplaced = iter(added)
        filled = [next(unplaced, _FREE) if name == _FREE else name for name in self.names]
        return _from_names([*filled, *unplaced])

    def without(self, numbers: Collection[int]) -> "Attributes":
        return _from_names([_FREE if n in numbers else name for n, name in enumerate(self.names)])


def attributes_past_limit(kind: str, known: Collection[str], added: list[str]) -> list[str]:
    """Those of the added names for which there is no room."""
    if not added or len(known) + len(added) <= MAX_STORED_ATTRIBUTES:
        return []
    room = max(MAX_STORED_ATTRIBUTES - _count_undeclared(kind, tuple(known)), 0)
    return [name for name in added if not is_declared(kind, name)][room:]


@lru_cache(maxsize=8)
def _count_undeclared(kind: str, names: tuple[str, ...]) -> int:
    return sum(not is_declared(kind, name) for name in names)


def _from_names(names: list[str]) -> Attributes:
    return parse_attributes(json.dumps(names, separators=(",", ":")))


@lru_cache(maxsize=64)
def parse_attributes(text: str) -> Attributes:
    try:
        return Attributes(text)
    except (ValueError, TypeError):
        raise StoreError("a list of attributes in the store is damaged; restore a backup") from None
