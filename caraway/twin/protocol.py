"""All that the negotiator may ask of a schedd. Neither daemon imports the other."""

from collections.abc import Hashable
from typing import Protocol

from caraway.condor.classad import ClassAd
from caraway.twin.expressions import Definitions
from caraway.twin.matching import JobExpression
from caraway.twin.startd.slot import Limits, Slot, SlotClass


class ResourceRequest(Protocol):
    """What the jobs of one autocluster ask of a slot."""

    ad: ClassAd
    definitions: Definitions
    limits: Limits
    rank: JobExpression | None
    machine_rank: JobExpression | None

    def __hash__(self) -> int: ...

    def fits(self, kind: SlotClass) -> bool: ...

    def ranked_by(self, kind: SlotClass) -> float: ...


class ScheddContact(Protocol):
    name: str
    up: bool

    def send_requests(self, count: int) -> None:
        """The negotiator fetches this many resource requests ahead of its turns."""

    def queue_state(self) -> Hashable:
        """A value that changes whenever a job starts, ends, is held or leaves."""


class RequestList(Protocol):
    """One submitter's resource requests at one schedd, in the order that its jobs run."""

    @property
    def schedd(self) -> ScheddContact: ...

    def count(self) -> int:
        """The requests that are left in this turn."""

    def any_can_run(self) -> bool:
        """False if no slot of the pool could ever take any of them."""

    def first(self) -> ResourceRequest | None:
        """None if no request is left, or if the schedd may start no more jobs."""

    def match(self, slot: Slot) -> None:
        """Give the slot to the first request's next job."""

    def count_larger_than(self, cpus: int, memory: int) -> int:
        """How many of the first requests each need more of one, and name no limit."""

    def reject(self, reason: str, count: int = 1) -> None:
        """Skip the first requests for the rest of this turn."""

    def end_turn(self, time: float) -> None:
        """The turn's matches reach the schedd at `time`."""
