"""Attribute names ignore case in HTCondor, but a stored series has one spelling."""

from collections.abc import Iterable

from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.ingest.ad_fields import CLOCKS, QUALIFIERS
from caraway.ingest.busy_time import PER_USER
from caraway.limits import MAX_ATTRIBUTE_NAMES
from caraway.model.kinds import KINDS
from caraway.model.machines.attributes import STATE_ATTRIBUTES
from caraway.model.metrics import canonical

_READ_BY_NAME = (
    *STATE_ATTRIBUTES,
    *CLOCKS,
    *QUALIFIERS,
    *(text for kind in KINDS.values() if kind.query for text in kind.query.texts),
    "DaemonLastReconfigTime",
    "DaemonStartTime",
    "MyAddress",
    "UpdateSequenceNumber",
)


class Spelling:
    """HTCondor's spelling where it is known, else the stored one, else the first one met."""

    def __init__(self, stored: Iterable[str]) -> None:
        self._by_lower = {name.lower(): name for name in (*stored, *_READ_BY_NAME)}
        self._right = set(self._by_lower.values())

    def of(self, name: str) -> str:
        if PER_USER.match(name):
            return name
        if name.lower() not in self._by_lower:
            if len(self._by_lower) >= MAX_ATTRIBUTE_NAMES:
                raise InputError(
                    f"the files have over the limit of {MAX_ATTRIBUTE_NAMES:,} attributes"
                )
            self._by_lower[name.lower()] = canonical(name)
            self._right.add(canonical(name))
        return self._by_lower[name.lower()]

    def respell(self, ad: Ad) -> Ad:
        if all(map(PER_USER.match, ad.keys() - self._right)):
            return ad
        return {self.of(name): value for name, value in ad.items()}
