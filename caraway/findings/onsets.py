"""When the faults began that still fire, so that one which nobody mends never turns normal.

A sudden fall is found in the last day's samples. Those around an older onset are read as well.
"""

from collections.abc import Iterable

import msgspec

from caraway.findings import CHECKS, Finding
from caraway.store import Store

MAX_ONSETS = 10

_KEY = "onsets/"


def save_onsets(store: Store, pool: str, firing: Iterable[Finding]) -> None:
    ids = {check.id for check in CHECKS if check.needs_onset}
    onsets = sorted({each.since for each in firing if each.id in ids and each.since})[:MAX_ONSETS]
    if onsets != saved_onsets(store, pool):
        store.put(_KEY + pool, msgspec.json.encode(onsets))


def saved_onsets(store: Store, pool: str) -> list[int]:
    return msgspec.json.decode(store.get(_KEY + pool) or b"[]", type=list[int])
