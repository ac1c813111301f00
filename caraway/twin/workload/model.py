"""What the engine needs to know of a workload."""

import heapq
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, NamedTuple, Protocol

from caraway.condor.ads.ad import Value

Apart = Literal["", "hold", "estimate"]

STOCK_SUBMITS = 100
# What DAGMan calls the node that it puts between many parents and many children, but for a number.
JOIN_NODE = "_condor_join_node"

_TIME = attrgetter("time")
_NO_ATTRIBUTES: Mapping[str, Value] = {}


class Workflow(NamedTuple):
    """A DAG or a factory. Its members are the submissions that have it and the same time."""

    type: Literal["dag", "factory"]
    name: str
    # What tells it from others of that name.
    key: str = ""
    # For a DAG, 0 leaves these to the config. `max_jobs` is a factory's max_materialize.
    max_idle: int = 0
    max_jobs: int = 0
    # For how long it had been queued before the pool started.
    age: int = 0


def submits_per_scan(configured: int, max_idle: int) -> int:
    """DAGMan counts idle jobs only as it reads its log, so a small MaxIdle slows it down."""
    if max_idle and configured == STOCK_SUBMITS:
        return min(configured, max(max_idle // 10, 1))
    return configured


class Submission(NamedTuple):
    """`count` like jobs, `time` seconds after the pool starts. Memory is in MiB."""

    time: float
    submitter: str
    runtime: float
    count: int = 1  # type: ignore[assignment]  # It hides tuple.count, which nothing calls.
    cpus: int = 1
    memory: int | None = None
    attributes: Mapping[str, Value] = _NO_ATTRIBUTES
    origin: str = ""
    # The job is removed once it has run for `runtime`, instead of completing.
    removed: bool = False
    # Of a job that really ran: its number, such as 12.0, and its peak in MiB. No run reads them.
    name: str = ""
    memory_used: float | None = None
    # For how long it had been queued before the pool started.
    waited: int = 0
    # For how long it had been running then, and where. `runtime` is what was left.
    # A job that had run before, and was idle again, has 0.
    ran: int | None = None
    machine: str = ""
    # Seconds after it is queued at which its hold is released, and at which it is to execute.
    held: float = 0
    deferral: float = 0
    # With one, `time` is the workflow's, which submits these jobs when their turn comes.
    workflow: Workflow | None = None
    # In a DAG: its node, that one's parents, and the seconds that scripts take in between.
    node: str = ""
    parents: tuple[str, ...] = ()
    delay: float = 0
    # Figures leave out a job that was held for an unknown time, of which `held` is the most, and
    # a back-test one whose real times are estimates. A partial workflow has no turnaround.
    apart: Apart = ""
    partial: bool = False
    # DAGMan has put a join node, which has no job, between the node and its parents.
    joined: bool = False


class Workload(Protocol):
    @property
    def notes(self) -> list[str]:
        """What was dropped or assumed in reading it."""

    def submissions(self, seed: int) -> Iterator[Submission]:
        """In time order, and perhaps without end. The same seed gives the same jobs."""

    def jobs_within(self, seconds: float) -> int:
        """About how many jobs the first `seconds` bring."""


@dataclass(frozen=True, slots=True)
class Replay:
    """Submissions that a file listed, in time order."""

    listed: Sequence[Submission]
    notes: list[str] = field(default_factory=list)

    def submissions(self, seed: int) -> Iterator[Submission]:
        return iter(self.listed)

    def jobs_within(self, seconds: float) -> int:
        end = bisect_right(self.listed, seconds, key=_TIME)
        return sum(submission.count for submission in self.listed[:end])


@dataclass(frozen=True, slots=True)
class Mixture:
    """Several workloads at once."""

    parts: Sequence[Workload]
    notes: list[str] = field(default_factory=list)

    def submissions(self, seed: int) -> Iterator[Submission]:
        # Each part has its own seed, so that adding one leaves the others as they were.
        streams = (part.submissions(seed << 16 | place) for place, part in enumerate(self.parts))
        return heapq.merge(*streams, key=_TIME)

    def jobs_within(self, seconds: float) -> int:
        return sum(part.jobs_within(seconds) for part in self.parts)
