"""A daemon's restarts and reconfigs, from the times that its ads state."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from caraway.condor.ads.ad import Value
from caraway.ingest.ad_fields import as_time
from caraway.model.history import History
from caraway.model.records import Event

LIFE_ATTRIBUTES = ("DaemonStartTime", "DaemonLastReconfigTime")
# A daemon reads its config as it starts, and that is no reconfig.
_START_UP_SECONDS = 2


class Life(NamedTuple):
    """When a daemon started and when it last read its config, or 0 where that is not known."""

    started: int
    reconfigured: int


def life_of(values: Mapping[str, Value]) -> Life:
    return Life(*(as_time(values.get(attribute)) or 0 for attribute in LIFE_ATTRIBUTES))


def stored_lives(
    history: History, pool: str, kind: str, name: str, start: int | None = None
) -> list[Life]:
    """The different lives in a daemon's samples, as they first appear."""
    frame = history.read(pool, kind, name, LIFE_ATTRIBUTES, start).frame().drop_duplicates()
    rows = frame.to_numpy().tolist()
    return [life_of(dict(zip(LIFE_ATTRIBUTES, row, strict=True))) for row in rows]


def life_events(kind: str, name: str, lives: Iterable[Life]) -> list[Event]:
    """Every start but the first, and every reconfig after it, in whatever order `lives` come."""
    events = []
    for earlier, later in pairwise(sorted(set(lives))):
        if 0 < earlier.started < later.started:
            events.append(Event(kind, name, later.started, "restart"))
        if (
            0 < earlier.reconfigured < later.reconfigured
            and later.reconfigured > later.started + _START_UP_SECONDS
        ):
            events.append(Event(kind, name, later.reconfigured, "reconfig"))
    return events
