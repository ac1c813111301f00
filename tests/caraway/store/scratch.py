"""A store for a test that has no folder at hand."""

import weakref
from tempfile import TemporaryDirectory

from caraway.store import Store


def scratch_store():
    """It is closed and removed once nothing refers to it."""
    folder = TemporaryDirectory(prefix="caraway-test-")
    store = Store.open(folder.name)
    weakref.finalize(store, _discard, store._database, folder)
    return store


def _discard(database, folder):
    database.close()
    folder.cleanup()
