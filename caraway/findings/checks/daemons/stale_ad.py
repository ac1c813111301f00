"""A daemon that has stopped reporting."""

from collections.abc import Iterator

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.state.last_seen import last_seen
from caraway.state.readings import DAY

_INTERVAL_KNOBS = {
    "schedd": "SCHEDD_INTERVAL = 300",
    "negotiator": "NEGOTIATOR_UPDATE_INTERVAL = 300",
    "collector": "COLLECTOR_UPDATE_INTERVAL = 900",
}


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    is_polled = pool.is_polled
    span = pool.history.span(pool.pool)
    now = pool.time if is_polled or span is None else min(pool.time, span[1])
    for kind, knob in _INTERVAL_KNOBS.items():
        threshold = pool.thresholds.of("stale-ad", kind)
        words = last_seen(pool, kind)
        # Files of different kinds may have been saved at different times, so without polls
        # only a newer ad of the same kind proves that one is late.
        proven = now if is_polled else max((word.heard for word in words.values()), default=now)
        for name, word in words.items():
            # A daemon that shuts down withdraws its ad at once; one that dies leaves it to
            # expire. Snapshots do not show which it was.
            if word.heard < now - DAY or (word.left is not None and not is_polled):
                continue
            if word.is_late(word.left or now, threshold.lowest):
                age = now - word.heard
                evidence: Evidence = {"age": age, "limit": threshold.lowest}
                summary = f"The {kind} has sent no ad for {age} s"
                remedy = (
                    "# See that it is running and can reach the pool collector.\n"
                    f"# If it is set to report seldom, the stock interval is:\n{knob}"
                )
                severity = threshold.severity(proven - word.heard) or "info"
                yield Observation(severity, name, summary, evidence, remedy, word.heard, kind)


CHECK = Check(
    id="stale-ad",
    help="A daemon's ad is older than its update interval allows",
    cause=(
        "The daemon has died or hung, or its updates are being lost. The pool collector goes on "
        "serving its last ad for 15 to 30 minutes, so its numbers look steady meanwhile."
    ),
    kind="schedd",
    metrics=("UpdateSequenceNumber",),
    # Each warning is the daemon's stock update interval, with room for a poll and a slow cycle.
    thresholds=[
        Threshold("s", "Age of the ad", warning=360, critical=900),
        Threshold("s", "Age of the ad", warning=480, critical=900, kind="negotiator"),
        Threshold("s", "Age of the ad", warning=1000, critical=1800, kind="collector"),
    ],
    in_pool=_in_pool,
    symptom_of_own=("schedd-gone", "no-negotiator"),
)
