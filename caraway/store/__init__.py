"""The history on disk, in SQLite or PostgreSQL. docs/storage.md describes the format."""

from caraway.store.backends.database import SamplerLock, StoreError
from caraway.store.series.writing import Stored
from caraway.store.store import Store

__all__ = ["SamplerLock", "Store", "StoreError", "Stored"]
