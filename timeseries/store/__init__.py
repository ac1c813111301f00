"""The history on disk, in SQLite or PostgreSQL. docs/storage.md describes the format."""

from timeseries.store.database import SamplerLock, StoreError
from timeseries.store.store import Store
from timeseries.store.writing import Stored

__all__ = ["SamplerLock", "Store", "StoreError", "Stored"]
