"""What a poll or an import adds to a pool's history. Times are whole epoch seconds."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.model.jobs.job import HistoryGap, Job
from caraway.model.snapshots import MachineSnapshot, QueueSnapshot

# HTCondor's CLASSAD_LIFETIME: after this long without an ad, a daemon's value is unknown.
AD_LIFETIME = 900
# A simulated schedd is polled every second, and has its UserTimes kept only this often.
SIMULATED_USER_TIMES_STEP = 10


class PoolInfo(NamedTuple):
    name: str
    origin: Literal["live", "imported", "simulated"]
    label: str
    # For a simulated pool, the config lines that an administrator would copy.
    config_lines: str = ""


class Sample(NamedTuple):
    """One daemon's numbers at one second. An attribute that is absent is a gap."""

    kind: str
    name: str
    time: int
    values: dict[str, float]


class Event(NamedTuple):
    kind: str
    name: str
    time: int
    # "listed" says that the name was in an imported snapshot of that time.
    what: Literal["restart", "reconfig", "appeared", "gone", "listed"]


class TimelineEntry(NamedTuple):
    """`kind` is that of a sample, "machine" or "pool". Only what a person did has an author."""

    kind: str
    name: str
    time: int
    event: str
    detail: str = ""
    author: str = ""


class Poll(NamedTuple):
    """How one poll went. A good poll may still carry a message, such as a failover."""

    time: int
    ok: bool
    seconds: float
    message: str = ""


class LatestAd(NamedTuple):
    kind: str
    name: str
    time: int
    ad: Ad


class DaemonConfig(NamedTuple):
    """The text of a daemon's knobs, from `time` until its next config."""

    kind: str
    name: str
    time: int
    knobs: dict[str, str]


class UserTimes(NamedTuple):
    """The seconds since its start that a schedd has spent in handlers, by activity and user."""

    name: str
    time: int
    seconds: dict[tuple[str, str], float]
    # The time of an earlier one, which has the users who have been quiet since.
    base: int | None = None


@dataclass(slots=True)
class Batch:
    """Records of one pool that are stored together or not at all."""

    pool: PoolInfo
    samples: list[Sample] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    polls: list[Poll] = field(default_factory=list)
    ads: list[LatestAd] = field(default_factory=list)
    configs: list[DaemonConfig] = field(default_factory=list)
    timeline: list[TimelineEntry] = field(default_factory=list)
    # A job may be given any number of times, in any form and order.
    jobs: list[Job] = field(default_factory=list)
    # By schedd, any text that says how far its history has been read.
    cursors: dict[str, str] = field(default_factory=dict)
    gaps: list[HistoryGap] = field(default_factory=list)
    queues: list[QueueSnapshot] = field(default_factory=list)
    machines: list[MachineSnapshot] = field(default_factory=list)
    # By schedd, all its queued jobs that have ever started. They replace those of the reading
    # before, and count only in usage, until `jobs` tells of them.
    started: dict[str, list[Job]] = field(default_factory=dict)
    user_times: list[UserTimes] = field(default_factory=list)
