"""What the store remembers of each receiver, and which receiver of a file that belongs to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

import msgspec

from caraway.alerts.outbox import waiting_counts
from caraway.alerts.receivers import Receiver
from caraway.findings.thresholds import Severity
from caraway.store import Store

RECEIVERS_KEY = "receivers"
MAX_REMOVED_RECEIVERS = 100

_FROM_THE_FILE = "name", "severity", "pools", "findings", "digest", "place"


@dataclass(frozen=True)
class ReceiverStatus:
    """What any process may show of a receiver."""

    name: str
    severity: Severity
    pools: tuple[str, ...]
    last_sent: int | None = None
    failing_since: int | None = None
    error: str = ""
    findings: tuple[str, ...] = ()
    digest: str = ""
    place: str = ""
    # It keeps its name and its notices, in case it comes back.
    is_removed: bool = False


def receiver_statuses(store: Store) -> list[ReceiverStatus]:
    """Of the server that last sampled into the store."""
    return [status for status in _read(store) if not status.is_removed]


def save_statuses(store: Store, statuses: Sequence[ReceiverStatus]) -> None:
    stored, names = _read(store), {status.name for status in statuses}
    removed = [replace(each, is_removed=True) for each in stored if each.name not in names]
    if (kept := [*statuses, *removed[:MAX_REMOVED_RECEIVERS]]) != stored:
        store.put(RECEIVERS_KEY, msgspec.json.encode(kept))


def status_of(store: Store, receiver: Receiver) -> ReceiverStatus:
    new = ReceiverStatus(**{key: getattr(receiver, key) for key in _FROM_THE_FILE})
    old = next((status for status in _read(store) if status.name == receiver.name), new)
    return replace(new, last_sent=old.last_sent, failing_since=old.failing_since, error=old.error)


def with_known_names(store: Store, receivers: Sequence[Receiver]) -> tuple[Receiver, ...]:
    """Notices, and who was told what, go by name. So a receiver keeps the one that it had."""
    unclaimed, waiting = _read(store), waiting_counts(store)
    taken = {status.name for status in unclaimed}
    likenesses: list[Callable[[Receiver, ReceiverStatus], bool]] = [
        lambda new, old: _settings(new) == _settings(old),
        lambda new, old: new.digest == old.digest if old.digest else new.name == old.name,
        # An address that was corrected.
        lambda new, old: _scheme(new) == _scheme(old) and old.name in waiting,
    ]
    names: dict[int, str] = {}
    for is_like in likenesses:
        for index, new in enumerate(receivers):
            old = next((old for old in unclaimed if is_like(new, old)), None)
            if old and index not in names:
                names[index] = old.name
                unclaimed.remove(old)
    for index, new in enumerate(receivers):
        candidates = chain([new.name], (f"{_scheme(new)} {number}" for number in count(1)))
        taken.add(names.setdefault(index, next(each for each in candidates if each not in taken)))
    return tuple(replace(each, name=names[index]) for index, each in enumerate(receivers))


def _settings(receiver: Receiver | ReceiverStatus) -> object:
    return receiver.digest, receiver.severity, receiver.pools, receiver.findings


def _scheme(receiver: Receiver | ReceiverStatus) -> str:
    return receiver.name.partition(" ")[0]


def _read(store: Store) -> list[ReceiverStatus]:
    return msgspec.json.decode(store.get(RECEIVERS_KEY) or b"[]", type=list[ReceiverStatus])
