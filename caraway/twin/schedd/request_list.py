"""The schedd's side of a negotiation."""

from typing import Protocol

from caraway.twin.clock import Clock
from caraway.twin.protocol import ScheddContact
from caraway.twin.schedd.autoclusters import Autocluster
from caraway.twin.schedd.jobs import IdleQueue
from caraway.twin.schedd.matches import Matches
from caraway.twin.startd.slot import Slot


class MatchReceiver(ScheddContact, Protocol):
    def receive_last_matches(self, slots: list[Slot]) -> None: ...


class SubmitterRequests:
    """A submitter's idle jobs, as the `RequestList` that the negotiator works through."""

    __slots__ = ("_clock", "_matched", "_matches", "_queue", "schedd")

    def __init__(
        self, schedd: MatchReceiver, queue: IdleQueue, matches: Matches, clock: Clock
    ) -> None:
        self.schedd = schedd
        self._queue = queue
        self._matches = matches
        self._clock = clock
        self._matched: list[Slot] = []

    def count(self) -> int:
        return self._queue.count_requests()

    def any_can_run(self) -> bool:
        return self._queue.any_can_run()

    def first(self) -> Autocluster | None:
        return self._queue.first() if self._matches.has_room() else None

    def match(self, slot: Slot) -> None:
        self._matches.add(slot, self._queue.take_first())
        self._matched.append(slot)

    def count_larger_than(self, cpus: int, memory: int) -> int:
        return self._queue.count_larger_than(cpus, memory)

    def reject(self, reason: str, count: int = 1) -> None:
        self._queue.reject(count, self._clock.epoch(), reason)

    def end_turn(self, time: float) -> None:
        self._queue.restore_rejected()
        if self._matched:
            receive = self._matches.claim if self.count() else self.schedd.receive_last_matches
            self._clock.at(time, receive, self._matched)
            self._matched = []
