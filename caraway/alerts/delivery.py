"""Takes notices from the outbox to their receivers, in order, until each is taken."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pebble import concurrent

from caraway.alerts.notices import Notice, shortened
from caraway.alerts.outbox import MAX_WAITING_NOTICES, oldest_notice, remove_notice, waiting_counts
from caraway.alerts.receivers import DeliveryError, Receiver
from caraway.alerts.statuses import ReceiverStatus, save_statuses, status_of
from caraway.store import Store, StoreError

MAX_SEND_SECONDS = 45
FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 5, 60
# A send that hangs cannot be stopped, only left behind.
MAX_HUNG_SENDS = 3
# After this many failures the notice itself may be what is refused, and would block the rest.
FAILURES_BEFORE_SHORTENING = 3

_CLOSING_SECONDS = 2

log = logging.getLogger(__name__)


class Sender:
    """Sends to one receiver, and gives up on a send that takes too long."""

    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self._hung: list[Future[None]] = []

    def send(self, notice: Notice, *, may_shorten: bool = False) -> None:
        """Raises DeliveryError."""
        self._hung = [each for each in self._hung if not each.done()]
        if len(self._hung) >= MAX_HUNG_SENDS:
            raise DeliveryError("It has yet to finish answering earlier attempts")
        sending = concurrent.thread(self.receiver.send)(notice.state, notice.title, notice.body)
        try:
            sending.result(MAX_SEND_SECONDS)
        except TimeoutError:
            self._hung.append(sending)
            raise DeliveryError(f"It did not answer within {MAX_SEND_SECONDS} s") from None
        except DeliveryError:
            if not may_shorten:
                raise
            self.send(shortened(notice))
        except Exception as error:
            # Its text may quote the address.
            raise DeliveryError(f"Sending failed with {type(error).__name__}") from None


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
    unstored: deque[Notice] = field(default_factory=lambda: deque(maxlen=MAX_WAITING_NOTICES))


class Dispatcher:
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
        self._routes = {
            each.name: _Route(Sender(each), status_of(store, each)) for each in receivers
        }
        self._save_statuses()

    def add_unstored(self, notices: Iterable[Notice]) -> None:
        """For notices that must go out though the store fails. They go first."""
        for notice in notices:
            self._routes[notice.receiver].unstored.append(notice)

    def dispatch(self) -> None:
        """Start sending what is due. It does not wait for any receiver."""
        self._start([name for name, route in self._routes.items() if route.unstored])
        self._start(waiting_counts(self._store) if self._routes else ())

    def wait(self, seconds: float) -> None:
        """For the sends that are under way."""
        wait([route.work for route in self._routes.values() if route.work], seconds)

    def close(self) -> None:
        """A send that is about to succeed may finish, or the next server would repeat it."""
        self._closed = True
        self.wait(_CLOSING_SECONDS)

    def _start(self, waiting: Collection[str]) -> None:
        for name, route in self._routes.items():
            if route.work is not None and route.work.done():
                finished, route.work = route.work, None
                finished.result()
            if name in waiting and route.work is None and self._monotonic() >= route.retry_at:
                route.work = concurrent.thread(self._send_waiting)(route)

    def _send_waiting(self, route: _Route) -> None:
        try:
            while not self._closed and route.unstored:
                self._send(route, route.unstored[0])
                route.unstored.popleft()
            while not self._closed and (notice := oldest_notice(self._store, route.status.name)):
                if notice != route.last_taken:
                    self._send(route, notice)
                    route.last_taken = notice
                remove_notice(self._store, notice)
                route.last_taken = None
        except DeliveryError as error:
            self._note_failure(route, str(error))

    def _send(self, route: _Route, notice: Notice) -> None:
        route.sender.send(notice, may_shorten=route.failures >= FAILURES_BEFORE_SHORTENING)
        if route.status.error:
            log.warning("receiver %s: takes notices again", route.status.name)
        route.failures, now = 0, int(self._clock())
        route.status = replace(route.status, last_sent=now, failing_since=None, error="")
        self._save_statuses()

    def _note_failure(self, route: _Route, error: str) -> None:
        pause = min(FIRST_RETRY_SECONDS * 2**route.failures, MAX_RETRY_SECONDS)
        route.retry_at = self._monotonic() + pause
        route.failures += 1
        if route.failures == 1 or error != route.status.error:
            log.warning("receiver %s: %s; trying again", route.status.name, error)
        since = route.status.failing_since or int(self._clock())
        route.status = replace(route.status, failing_since=since, error=error)
        self._save_statuses()

    def _save_statuses(self) -> None:
        # The sampler reports a store that cannot be written, and notices must go out even so.
        with self._saving, suppress(StoreError):
            save_statuses(self._store, [route.status for route in self._routes.values()])
