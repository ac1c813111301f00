"""Idle jobs with nobody to match them."""

from collections.abc import Iterator

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.findings.wording import MAX_NAMED
from caraway.state.workload import job_totals
from caraway.text.times import format_time

_REMEDIES = {
    "absent": (
        "# On the central manager, see that DAEMON_LIST has NEGOTIATOR. Read the NegotiatorLog.\n"
        "# condor_on -negotiator starts one that was turned off."
    ),
    "stalled": (
        "# On the central manager, read the NegotiatorLog. One that hangs takes no command, so\n"
        "# end the condor_negotiator process with kill -9: condor_master then starts another."
    ),
}


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold, stop = pool.thresholds.of("no-negotiator", "negotiator"), pool.negotiator_stop
    severity = threshold.severity(float("inf"))
    if stop is None or severity is None:
        return
    if stop.state == "absent" and not pool.has_lasted(stop.since, threshold.lowest):
        return
    # Once jobs have waited, it lasts until a negotiator is back, whatever becomes of them.
    queue = job_totals(pool).holding_from(stop.since)
    if (queue["idle"] > 0).any():
        idle = int(queue["idle"][-1])
        summary = f"{stop.summary} since {format_time(stop.since)}; idle jobs: {idle:,}"
        evidence: Evidence = {"idle_jobs": idle, "negotiators": stop.names[:MAX_NAMED]}
        name = stop.names[0] if stop.names else pool.pool
        yield Observation(severity, name, summary, evidence, _REMEDIES[stop.state], stop.since)


CHECK = Check(
    id="no-negotiator",
    help="Jobs are idle, and the pool has no negotiator or no negotiation cycle",
    cause=(
        "Only the negotiator hands out slots. Without it, running jobs go on and claims are "
        "reused for a while, so the pool empties slowly and nothing else looks wrong."
    ),
    kind="negotiator",
    metrics=("LastNegotiationCycleMatches0",),
    thresholds=[Threshold("s", "Time without its ad", critical=60)],
    in_pool=_in_pool,
)
