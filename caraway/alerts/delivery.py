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

from caraway.alerts.notices import Notice
from caraway.alerts.outbox import MAX_WAITING_NOTICES, oldest_notice, remove_notice, waiting_counts
from caraway.alerts.receivers import DeliveryError, Receiver, RefusalError
from caraway.alerts.statuses import ReceiverStatus, save_statuses, status_of
from caraway.store import Store, StoreError

FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 5, 60
# After this many failures the notice itself may be what is refused, and would block the rest.
FAILURES_BEFORE_SHORTENING = 3

_CLOSING_SECONDS = 2

log = logging.getLogger(__name__)


@dataclass
class _Route:
    receiver: Receiver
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
        self._routes = {each.name: _Route(each, status_of(store, each)) for each in receivers}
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
        try:
            route.receiver.send(notice.state, notice.title, notice.body)
        except RefusalError:
            if route.failures < FAILURES_BEFORE_SHORTENING:
                raise
            # Its last line is a link.
            short = f"The full text of this notice was refused.\n{notice.body.splitlines()[-1]}"
            route.receiver.send(notice.state, notice.title, short)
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
