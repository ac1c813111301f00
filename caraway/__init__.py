"""Caraway's Python API: stored history and the simulated pool, as pandas frames.

The names in `__all__` are public, and docs/api.md describes them. The modules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from caraway.errors import CarawayError

if TYPE_CHECKING:
    from caraway.api.reader import StoreReader, open
    from caraway.api.simulation import compare, simulate

__all__ = ["CarawayError", "StoreReader", "compare", "open", "simulate"]

# Loaded on first use: every command and the twin import this package, and need no pandas to.
_MODULES = {
    "StoreReader": "caraway.api.reader",
    "open": "caraway.api.reader",
    "compare": "caraway.api.simulation",
    "simulate": "caraway.api.simulation",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'caraway' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
