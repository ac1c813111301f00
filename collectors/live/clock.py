"""The pool collector's clock, which dates every ad and need not agree with ours."""

from collections.abc import Iterable

from caraway.condor.ads.ad import Ad
from caraway.ingest.ad_fields import as_time, kind_of, name_of

# Clocks further apart than this are worth an administrator's attention.
NOTABLE_SECONDS = 60


class CollectorClock:
    """Polls and departures are dated by it, since they are compared with the times of ads.

    No reply states the time. But an ad that was renewed between two polls was stamped between
    them, which bounds the offset. Until that proves it wrong, our own clock stands.
    """

    def __init__(self) -> None:
        self._offset = 0.0
        self._address = ""
        self._asked = 0.0
        self._stamps: dict[tuple[str, str], int] = {}

    def time(self, now: float) -> int:
        return int(now + self._offset)

    def observe(self, address: str, ads: Iterable[Ad], asked: float, answered: float) -> None:
        """Learn from a collector's whole reply. Both times are by our clock."""
        stamps = {
            (kind, name_of(ad, kind)): stamp
            for ad in ads
            if (kind := kind_of(ad)) and (stamp := as_time(ad.get("LastHeardFrom")))
        }
        before = self._stamps if address == self._address else {}
        renewed = [stamp for key, stamp in stamps.items() if stamp > before.get(key, stamp)]
        if renewed:
            least, most = max(renewed) - answered, max(renewed) + 1 - self._asked
            self._offset = max(least, min(most, self._offset))
        self._address, self._asked, self._stamps = address, asked, stamps

    @property
    def problem(self) -> str:
        if abs(self._offset) < NOTABLE_SECONDS:
            return ""
        side = "ahead of" if self._offset > 0 else "behind"
        return (
            f"the clock of collector {self._address} is at least {int(abs(self._offset))} s "
            f"{side} this machine's, and charts follow the collector's"
        )
