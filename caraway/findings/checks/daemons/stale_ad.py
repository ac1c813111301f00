"""A daemon that has stopped reporting."""

from collections.abc import Iterator

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import DAY, Inspection
from caraway.findings.thresholds import Threshold
from caraway.model.records import Poll
from caraway.model.samples import usual_step

_INTERVAL_KNOBS = {
    "schedd": "SCHEDD_INTERVAL = 300",
    "negotiator": "NEGOTIATOR_UPDATE_INTERVAL = 300",
    "collector": "COLLECTOR_UPDATE_INTERVAL = 900",
}
# A daemon that is set to report seldom is not late until it is this far past its own habit.
_HABIT_MARGIN = 1.2


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    poll = pool.history.last_poll(pool.pool)
    now = _last_look(pool, poll)
    for kind, knob in _INTERVAL_KNOBS.items():
        threshold = pool.thresholds.of("stale-ad", kind)
        departures = pool.departures(kind)
        daemons = _last_heard(pool, kind)
        # Files of different kinds may have been saved at different times, so without polls
        # only a newer ad of the same kind proves that one is late.
        proven = now if poll else max((heard for heard, _ in daemons.values()), default=now)
        for name, (heard, habit) in daemons.items():
            # A daemon that shuts down withdraws its ad at once; one that dies leaves it to expire.
            silence = departures.get(name, now) - heard
            if threshold.severity(silence) and silence > _HABIT_MARGIN * habit:
                age = max(silence, now - heard)
                evidence: Evidence = {"age": age, "limit": threshold.lowest}
                summary = f"The {kind} has sent no ad for {age} s"
                remedy = f"# See that it is running and can reach the collector, and that:\n{knob}"
                severity = threshold.severity(proven - heard) or "info"
                yield Observation(severity, name, summary, evidence, remedy, heard, kind)


def _last_look(pool: Inspection, poll: Poll | None) -> int:
    """The time of the last good reply: a pool that cannot be asked says nothing of its daemons."""
    if poll is not None and poll.ok:
        return min(pool.now, poll.time)
    span = pool.history.span(pool.pool)
    return min(pool.now, span[1]) if span else pool.now


def _last_heard(pool: Inspection, kind: str) -> dict[str, tuple[int, float]]:
    """For each daemon, when its last ad came and how far apart its ads usually are."""
    hour = pool.hour(kind)
    heard = {name: (int(each.times[-1]), usual_step(each.times)) for name, each in hour.items()}
    if set(pool.history.names(pool.pool, kind, pool.now - DAY, pool.now)) - set(hour):
        for latest in pool.history.latest_ads(pool.pool, kind):
            if pool.now - DAY <= latest.time < pool.start:
                heard.setdefault(latest.name, (latest.time, 0))
    return heard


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
    thresholds=(
        Threshold("stale-ad", "schedd", None, 360, 900, "s", "Age of the ad"),
        Threshold("stale-ad", "negotiator", None, 480, 900, "s", "Age of the ad"),
        Threshold("stale-ad", "collector", None, 1000, 1800, "s", "Age of the ad"),
    ),
    in_pool=_in_pool,
)
