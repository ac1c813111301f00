"""Jobs that claim far more memory than they use."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from caraway.analysis.machines.totals import ResourceUse
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.per_snapshot import per_snapshot, unseen
from caraway.findings.thresholds import Threshold
from caraway.findings.wording import most_first
from caraway.model.machines.slots import amount, job_age, slot_submitter

# A younger job may not have reached its working size.
_SETTLED_SECONDS = 1800
# A request of up to twice the use, or within this many MiB of it, is a fair margin.
_FAIR_SHARE_USED = 0.5
_FAIR_MARGIN = 1024
_MIB_PER_GIB = 1024
_REMEDY = "# Show these submitters what their jobs use, and have them lower request_memory."
_RETRY = "\n# With retry_request_memory, the few jobs that need more get it on a second try."
_RETRY_VERSION = (25, 2)


@per_snapshot
def _in_pool(pool: Inspection) -> Iterator[Observation]:
    yield from unseen(pool)
    snapshot = pool.machines
    if snapshot is None:
        return
    slots = [slot for each in snapshot.classes for slot in each.slots]
    uses: defaultdict[str, ResourceUse] = defaultdict(ResourceUse)
    claims: Counter[str] = Counter()
    # Only on a dynamic slot did the job choose the size.
    for slot in slots:
        if (
            slot["SlotType"] == "Dynamic"
            and (job_age(slot, snapshot.time) or 0) >= _SETTLED_SECONDS
        ):
            claims[name := slot_submitter(slot)] += 1
            uses[name].add(amount(slot, "Memory") or 0, True, amount(slot, "MemoryUsage"))
    wasteful = {
        name: use
        for name, use in uses.items()
        if use.measured_unused > (1 - _FAIR_SHARE_USED) * use.measured
        and use.measured_unused > _FAIR_MARGIN * claims[name]
    }
    if not wasteful:
        return
    claimed = sum(use.measured for use in wasteful.values())
    used = claimed - sum(use.measured_unused for use in wasteful.values())
    share = (claimed - used) / max(sum(amount(slot, "Memory") or 0 for slot in slots), claimed)
    if severity := pool.thresholds.of("wasted-memory", "slots").severity(share):
        whose = most_first(
            (name, (use.unused or 0) / _MIB_PER_GIB) for name, use in wasteful.items()
        )
        summary = (
            f"Jobs that have run for {_SETTLED_SECONDS // 60} minutes or more use "
            f"{used / claimed:.0%} of the {claimed / _MIB_PER_GIB:,.0f} GiB that they claim, which "
            f"leaves {share:.0%} of the pool's memory unused; the most GiB by {', '.join(whose)}"
        )
        evidence: Evidence = {"claimed_mib": claimed, "used_mib": used, "submitters": whose}
        remedy = _REMEDY + _RETRY * ((pool.version("schedd") or ()) >= _RETRY_VERSION)
        yield Observation(severity, pool.pool, summary, evidence, remedy)


CHECK = Check(
    id="wasted-memory",
    help="Running jobs use under half of the memory that they claim",
    cause=(
        "A dynamic slot holds all the memory that its job requested. What the job leaves unused "
        "is closed to others, and so are the cores that have no memory left beside them."
    ),
    kind="slots",
    metrics=("Memory",),
    thresholds=[Threshold("ratio", "Share of all memory", info=0.1, warning=0.5)],
    in_pool=_in_pool,
)
