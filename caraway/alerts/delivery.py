"""Takes notices from the outbox to their receivers, in order, until each is taken."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec
from pebble import concurrent

from caraway.alerts.notices import Notice
from caraway.alerts.outbox import oldest_notice, remove_notice, waiting_counts
from caraway.alerts.receivers import DeliveryError, Receiver
from caraway.findings.thresholds import Severity
from caraway.store import Store, StoreError

RECEIVERS_KEY = "receivers"
MAX_SEND_SECONDS = 45
FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 5, 60
# A send that hangs cannot be stopped, only left behind.
MAX_HUNG_SENDS = 3

_CLOSING_SECONDS = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReceiverStatus:
    """What any process may show of a receiver."""

    name: str
    severity: Severity
    pools: tuple[str, ...]
    last_sent: int | None = None
    failing_since: int | None = None
    error: str = ""


def receiver_statuses(store: Store) -> list[ReceiverStatus]:
    """Of the server that last sampled into the store."""
    return msgspec.json.decode(store.get(RECEIVERS_KEY) or b"[]", type=list[ReceiverStatus])


class Sender:
    """Sends to one receiver, and gives up on a send that takes too long."""

    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self._hung: list[Future[None]] = []

    def send(self, notice: Notice) -> None:
        """Raises DeliveryError."""
        self._hung = [each for each in self._hung if not each.done()]
        if len(self._hung) >= MAX_HUNG_SENDS:
            raise DeliveryError("it has yet to finish answering earlier attempts")
        sending = concurrent.thread(self.receiver.send)(notice.state, notice.title, notice.body)
        try:
            sending.result(MAX_SEND_SECONDS)
        except TimeoutError:
            self._hung.append(sending)
            raise DeliveryError(f"it did not answer within {MAX_SEND_SECONDS} s") from None
        except DeliveryError:
            raise
        except Exception as error:
            # Its text may quote the address.
            raise DeliveryError(f"sending failed with {type(error).__name__}") from None


@dataclass
class _Route:
    sender: Sender
    status: ReceiverStatus
    work: Future[None] | None = None
    failures: int = 0
    # On the monotonic clock.
    retry_at: float = 0
    # Taken by the receiver, but perhaps still in a store that could not be written.
    last_taken: Notice | None = None


class Courier:
    """Each receiver has a thread while it has notices, so that none holds up another."""

    def __init__(
        self,
        store: Store,
        receivers: Sequence[Receiver],
        clock: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store, self._clock, self._monotonic = store, clock, monotonic
        self._closed = False
        self._saving = threading.Lock()
        earlier = {status.name: status for status in receiver_statuses(store)}
        self._routes = []
        for each in receivers:
            status = earlier.get(each.name, ReceiverStatus(each.name, each.severity, each.pools))
            status = replace(status, severity=each.severity, pools=each.pools)
            self._routes.append(_Route(Sender(each), status))
        self._save_statuses()

    def dispatch(self) -> None:
        """Start sending what is due. It does not wait for any receiver."""
        waiting = waiting_counts(self._store) if self._routes else {}
        for route in self._routes:
            if route.work is not None and route.work.done():
                finished, route.work = route.work, None
                finished.result()
            is_due = route.status.name in waiting and self._monotonic() >= route.retry_at
            if is_due and route.work is None:
                route.work = concurrent.thread(self._send_waiting)(route)

    def wait(self, seconds: float) -> None:
        """For the sends that are under way."""
        wait([route.work for route in self._routes if route.work], seconds)

    def close(self) -> None:
        """A send that is about to succeed may finish, or the next server would repeat it."""
        self._closed = True
        self.wait(_CLOSING_SECONDS)

    def _send_waiting(self, route: _Route) -> None:
        while not self._closed and (notice := oldest_notice(self._store, route.status.name)):
            if notice != route.last_taken:
                try:
                    route.sender.send(notice)
                except DeliveryError as error:
                    self._note_failure(route, str(error))
                    return
                route.last_taken = notice
            remove_notice(self._store, notice)
            route.last_taken = None
            self._note_success(route)

    def _note_failure(self, route: _Route, error: str) -> None:
        pause = min(FIRST_RETRY_SECONDS * 2**route.failures, MAX_RETRY_SECONDS)
        route.retry_at = self._monotonic() + pause
        route.failures += 1
        if route.failures == 1 or error != route.status.error:
            log.warning("receiver %s: %s; trying again", route.status.name, error)
        since = route.status.failing_since or int(self._clock())
        route.status = replace(route.status, failing_since=since, error=error)
        self._save_statuses()

    def _note_success(self, route: _Route) -> None:
        if route.status.error:
            log.warning("receiver %s: takes notices again", route.status.name)
        route.failures, now = 0, int(self._clock())
        route.status = replace(route.status, last_sent=now, failing_since=None, error="")
        self._save_statuses()

    def _save_statuses(self) -> None:
        # The sampler reports a store that cannot be written, and notices must go out even so.
        with self._saving, suppress(StoreError):
            statuses = [route.status for route in self._routes]
            if statuses != receiver_statuses(self._store):
                self._store.put(RECEIVERS_KEY, msgspec.json.encode(statuses))
