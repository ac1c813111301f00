"""The history on disk, in SQLite or PostgreSQL. docs/storage.md describes the format."""

from caraway.store.appending import Stored
from caraway.store.backends.database import SamplerLock, StoreError
from caraway.store.store import Store

__all__ = ["SamplerLock", "Store", "StoreError", "Stored"]
