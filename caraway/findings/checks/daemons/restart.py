"""A daemon that started again, taking its counters back to zero."""

from collections.abc import Iterator

import numpy as np

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.model.kinds import DAEMON_KINDS
from caraway.model.samples import Samples
from caraway.text.times import format_time

# A schedd creates its queue within this long of its very first start.
_START_UP_SECONDS = 60
_MOST_LISTED = 10
_REMEDY = (
    "# If nobody restarted it, the MasterLog gives its exit status.\n"
    "# To be mailed about a crash, see that CONDOR_ADMIN is your address, and that:\n"
    "PUBLISH_OBITUARIES = true"
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    fresh_starts = _simulation_starts(pool)
    for kind in DAEMON_KINDS:
        threshold = pool.thresholds.of("restart", kind)
        marked = [e for e in pool.events if e.kind == kind and e.what == "restart"]
        for name, samples in pool.hour(kind).items():
            times = {event.time for event in marked if event.name == name} - fresh_starts
            times |= {time for time in _with_older_queue(samples) if time >= pool.start}
            if times and (severity := threshold.severity(len(times))):
                listed = [format_time(time) for time in sorted(times)[-_MOST_LISTED:]]
                often = f"{len(times)} times within an hour, last " if len(times) > 1 else ""
                summary = f"The {kind} restarted {often}at {listed[-1]}"
                evidence: Evidence = {"restarts": len(times), "times": listed}
                yield Observation(severity, name, summary, evidence, _REMEDY, min(times), kind)


def _simulation_starts(pool: Inspection) -> set[float]:
    """A simulated pool begins afresh, job queues and all, whenever Caraway does."""
    if pool.info is None or pool.info.origin != "simulated":
        return set()
    births = (samples["JobQueueBirthdate"] for samples in pool.hour("schedd").values())
    return {time for each in births for time in np.unique(each).tolist()}


def _with_older_queue(samples: Samples) -> list[int]:
    """Starts that one ad alone shows to be restarts, since the job queue is older."""
    started = samples["DaemonStartTime"]
    again = (started > samples["JobQueueBirthdate"] + _START_UP_SECONDS) & (
        started <= samples.times
    )
    return [int(time) for time in np.unique(started[again])]


CHECK = Check(
    id="restart",
    help="A daemon restarted in the last hour",
    cause=(
        "A restart zeroes the daemon's counters and empties its windows, so totals fall and "
        "Recent* values climb again for one window. True rates allow for it. Several restarts in "
        "an hour usually mean that it is crashing."
    ),
    kind="schedd",
    metrics=("MonitorSelfAge",),
    reads={"schedd": ("DaemonStartTime", "JobQueueBirthdate")},
    thresholds=[
        Threshold("restarts", "Restarts in an hour", info=0, warning=2, kind=kind)
        for kind in DAEMON_KINDS
    ],
    in_pool=_in_pool,
)
