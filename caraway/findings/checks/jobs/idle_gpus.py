"""GPUs that are claimed and do no work, or that no job can claim."""

from collections.abc import Iterator

from caraway.analysis.machines.gpus import IDLE_SECONDS, IDLE_USAGE, gpu_use, idle_gpus_by_submitter
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.per_snapshot import per_snapshot, unseen
from caraway.findings.thresholds import Threshold
from caraway.findings.wording import most_first
from caraway.model.jobs.attributes import JobAttributes

_UNUSED_REMEDY = "# Ask the submitters whether these jobs need a GPU, and whether they find it."
_STRANDED_REMEDY = (
    "# On machines with GPUs, set cores and memory aside for them: a partitionable slot of\n"
    "# their own, whose START takes only jobs with RequestGPUs above 0."
)


@per_snapshot
def _in_pool(pool: Inspection) -> Iterator[Observation]:
    yield from unseen(pool)
    snapshot = pool.machines
    if snapshot is None or not (models := gpu_use(snapshot)):
        return
    total, idle = sum(each.total for each in models), sum(each.idle for each in models)
    stranded = sum(each.stranded for each in models)
    # A GPU that nobody asks for is no loss.
    waiting = _gpu_jobs_waiting(pool) if stranded else 0
    stranded = stranded if waiting else 0
    severity = pool.thresholds.of("idle-gpus", "slots").severity((idle + stranded) / total)
    if severity is None:
        return
    whose = most_first(idle_gpus_by_submitter(snapshot).items())
    parts, remedies = [], []
    if idle:
        parts.append(
            f"{idle:,.0f} of {total:,.0f} GPUs have been claimed for {IDLE_SECONDS // 60} minutes "
            f"or more and used under {IDLE_USAGE:.0%}, by {', '.join(whose)}"
        )
        remedies.append(_UNUSED_REMEDY)
    if stranded:
        parts.append(
            f"{stranded:,.0f} of {total:,.0f} GPUs are free on machines with no core or memory "
            f"left, while {waiting:,} GPU jobs wait"
        )
        remedies.append(_STRANDED_REMEDY)
    evidence: Evidence = {"gpus": total, "idle": idle, "stranded": stranded, "submitters": whose}
    yield Observation(severity, pool.pool, "; ".join(parts), evidence, "\n".join(remedies))


def _gpu_jobs_waiting(pool: Inspection) -> int:
    idle = (group for group in pool.queues.groups if group.status == "idle")
    return sum(group.size for group in idle if JobAttributes(group.ad).positive("requestgpus"))


CHECK = Check(
    id="idle-gpus",
    help="GPUs are claimed but not used, or are free where no core is left for them",
    cause=(
        "A claimed GPU is closed to other jobs whether or not it computes. A free one is of no "
        "use once jobs that need none have taken its machine's cores or memory."
    ),
    kind="slots",
    metrics=("GPUs",),
    thresholds=[Threshold("ratio", "Share of all GPUs", info=0.05, warning=0.25)],
    in_pool=_in_pool,
)
