"""What charts, CSV and findings read from: the store, or a what-if run held in memory."""

from collections.abc import Sequence
from typing import Protocol

import pandas as pd

from caraway.model.records import Event, LatestAd, Poll, PoolInfo, SlotAds


class History(Protocol):
    """Ranges include both ends, and None leaves an end open. Unknown pools read as empty."""

    def pools(self) -> list[PoolInfo]:
        """Every pool, in the order in which they were first stored."""

    def pool(self, name: str) -> PoolInfo | None: ...

    def pool_spans(self) -> dict[str, tuple[int, int]]:
        """The times of the first and last sample of every pool that has any."""

    def name_spans(self, pool: str, kind: str) -> dict[str, tuple[int, int]]:
        """The times of the first and last sample of every name, sorted by name."""

    def names(
        self, pool: str, kind: str, start: int | None = None, end: int | None = None
    ) -> list[str]:
        """Sorted names whose samples, from first to last, overlap the range."""

    def attributes(self, pool: str, kind: str) -> list[str]:
        """Sorted names of the stored attributes."""

    def span(
        self, pool: str, kind: str | None = None, name: str | None = None
    ) -> tuple[int, int] | None:
        """The times of the first and last sample."""

    def read(
        self,
        pool: str,
        kind: str,
        name: str,
        attributes: Sequence[str],
        start: int | None = None,
        end: int | None = None,
        *,
        lead_in: bool = False,
    ) -> pd.DataFrame:
        """A row per sample on a sorted UTC index of seconds, and a float64 column per attribute.

        A gap is NaN. With `lead_in` the last sample before `start` comes too, however old:
        a rate needs it.
        """

    def events(self, pool: str, start: int | None = None, end: int | None = None) -> list[Event]:
        """Events in time order."""

    def failures(self, pool: str, start: int | None = None, end: int | None = None) -> list[Poll]:
        """Failed polls in time order."""

    def last_poll(self, pool: str, end: int | None = None) -> Poll | None:
        """The newest poll, good or failed; with `end`, the newest up to that time."""

    def latest_ads(self, pool: str, kind: str) -> list[LatestAd]:
        """The newest whole ad of each name that has not gone since, sorted by name."""

    def slot_ads(self, pool: str) -> SlotAds | None:
        """The newest set of slot ads."""
