"""The numbers under which a kind's attributes are stored."""

import json
from collections.abc import Iterable
from functools import lru_cache

from caraway.errors import InputError
from caraway.store.backends.database import StoreError

MAX_ATTRIBUTES = 20_000


class Attributes:
    """Never changed once made, so it is shared between threads and survives a rollback."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names: tuple[str, ...] = tuple(json.loads(text))
        self.numbers = {name: number for number, name in enumerate(self.names)}

    def including(self, names: Iterable[str], owner: str) -> "Attributes":
        added = [name for name in dict.fromkeys(names) if name not in self.numbers]
        if not added:
            return self
        check_attribute_count(len(self.names) + len(added), owner)
        return parse_attributes(json.dumps([*self.names, *added], separators=(",", ":")))


def check_attribute_count(count: int, owner: str) -> None:
    if count > MAX_ATTRIBUTES:
        raise InputError(
            f"{owner}: {count:,} different attributes; "
            f"the store keeps up to {MAX_ATTRIBUTES:,} for each kind in a pool"
        )


@lru_cache(maxsize=64)
def parse_attributes(text: str) -> Attributes:
    try:
        return Attributes(text)
    except ValueError:
        raise StoreError("a list of attributes in the store is damaged; restore a backup") from None
