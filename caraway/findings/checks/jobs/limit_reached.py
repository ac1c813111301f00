"""A concurrency limit that is used up."""

from collections.abc import Iterator

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.per_snapshot import per_snapshot, unseen
from caraway.findings.thresholds import Threshold


@per_snapshot
def _in_pool(pool: Inspection) -> Iterator[Observation]:
    yield from unseen(pool)
    threshold = pool.thresholds.of("limit-reached", "slots")
    for use in sorted(pool.limits.values(), key=lambda use: -use.blocked):
        severity = threshold.severity(use.blocked)
        # With no queue to look at, it is not known whether anything waits for it.
        if not pool.queues.queues and use.is_reached:
            severity = "info"
        if severity is None:
            continue
        of_cap = "" if use.cap is None else f" of {use.cap:g}"
        summary = f"The concurrency limit {use.name} is reached, with {use.used:g}{of_cap} in use"
        evidence: Evidence = {"used": use.used, "cap": use.cap}
        if use.blocked:
            summary += f"; jobs that wait for it: {use.blocked:,}"
            evidence["idle_jobs"] = use.blocked
        remedy = (
            "# If there is more of what the limit stands for, raise it on the central manager:\n"
            f"{use.name.upper()}_LIMIT = {2 * max(use.cap or 0, use.used, 1):g}"
        )
        yield Observation(severity, use.name, summary, evidence, remedy)


CHECK = Check(
    id="limit-reached",
    help="A concurrency limit is used up, and jobs wait for it",
    cause=(
        "The negotiator matches no job that would take a concurrency limit past its cap, however "
        "many slots are free."
    ),
    kind="slots",
    metrics=("Cpus",),
    thresholds=[Threshold("jobs", "Jobs that wait for it", warning=0)],
    in_pool=_in_pool,
)
