"""The history on disk, in SQLite or PostgreSQL. docs/formats.md describes the format."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from caraway.store.appending import Stored
    from caraway.store.backends.database import SamplerLock, StoreError, reading_once
    from caraway.store.store import Store

__all__ = ["SamplerLock", "Store", "StoreError", "Stored", "reading_once"]

# Loaded on first use: a simulation needs only `memory`, which does without SQLAlchemy.
_MODULES = {
    "SamplerLock": "backends.database",
    "Store": "store",
    "StoreError": "backends.database",
    "Stored": "appending",
    "reading_once": "backends.database",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
