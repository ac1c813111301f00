"""The names that an administrator has given to pools. Commands and files keep the pools' own."""

from collections.abc import Iterable

from caraway.analysis.series.lookup import find_pool
from caraway.errors import InputError
from caraway.model.records import PoolInfo
from caraway.store import Store

MAX_DISPLAY_NAME = 80
STORE_PREFIX = "display-names/"


def with_display_names(store: Store, pools: Iterable[PoolInfo]) -> list[PoolInfo]:
    """The pools, each labelled by its display name if it has one."""
    names = store.get_all(STORE_PREFIX)
    return [
        pool._replace(label=names[pool.name].decode()) if pool.name in names else pool
        for pool in pools
    ]


def set_display_name(store: Store, pool: str, text: str) -> None:
    """An empty text gives the pool its own label back."""
    own, name = find_pool(store, pool), " ".join(text.split())
    if len(name) > MAX_DISPLAY_NAME or not name.isprintable():
        raise InputError(f"give a display name of up to {MAX_DISPLAY_NAME} plain characters")
    if name in ("", own.label):
        store.remove(STORE_PREFIX + pool)
        return
    for other in with_display_names(store, store.pools()):
        if other.name != pool and name.casefold() == other.label.casefold():
            raise InputError(f"the pool {other.name} is called {other.label}; choose another name")
    store.put(STORE_PREFIX + pool, name.encode())
