"""One schedd's DAGs, factories and batches, in replies that grow with them and not their jobs."""

from collections.abc import Callable, Sequence

from caraway.condor.ads.ad import Ad
from caraway.ingest.queue_workflows import WorkflowGrouper
from caraway.model.jobs.membership import OF_A_DAG, OF_A_FACTORY
from caraway.model.snapshots import QueuedWorkflow

MAX_HELD_JOBS_NAMED = 1000

# The ads that meet a constraint, with a QueryOpt, these attributes and a limit.
Query = Callable[[str, str, Sequence[str], int], list[Ad]]

_WHOSE = (
    *("User", "Owner", "AccountingGroup", "NiceUser"),
    *("JobBatchName", "DAGManJobId", "TotalSubmitProcs", "JobMaterializeNextProcId"),
)
_WHICH = ("ClusterId", "ProcId", "QDate", "JobStatus", "EnteredCurrentStatus", "HoldReason")
_IS_NODE = "DAGManJobId isnt undefined"
_HAS_MANY = "TotalSubmitProcs > 1 || JobMaterializeNextProcId isnt undefined"
# A cluster's own ad comes with the counts of its jobs. So only clusters of one need grouping.
_IS_HEAD = f"ProcId is undefined ? !({_IS_NODE}) && ({_HAS_MANY}) : JobUniverse == 7"
_IS_GROUPED = f"{_IS_NODE} || (JobBatchName isnt undefined && ({_HAS_MANY}) isnt true)"
_IS_HELD = f"JobStatus == 5 && ({_IS_NODE} || (ProcId < 3 && ({_HAS_MANY})))"


def read_workflows(query: Query, limit: int) -> tuple[tuple[QueuedWorkflow, ...], bool]:
    """And whether they are all."""
    grouper = WorkflowGrouper()
    of_heads = (*_WHOSE, *_WHICH, *OF_A_DAG, *OF_A_FACTORY, "JobsRunning", "JobsIdle", "JobsHeld")
    heads = query(_IS_HEAD, "IncludeClusterAd", of_heads, limit)
    groups = query(_IS_GROUPED, "GroupBy", (*_WHOSE, "JobStatus", "JobUniverse"), limit)
    for ad in heads:
        (grouper.add_dagman if "ProcId" in ad else grouper.add_cluster)(ad)
    for ad in groups:
        # A DAGMan job has a batch's name too, but it is a job only in the DAG above it.
        if ad.get("JobUniverse") != 7 or ad.get("DAGManJobId"):
            grouper.add_job(ad)
    if any(each.held for each in grouper.workflows()):
        of_held = (*_WHOSE, *_WHICH, "DAGNodeName")
        for ad in query(_IS_HELD, "Default", of_held, MAX_HELD_JOBS_NAMED):
            grouper.name_job(ad)
    return grouper.workflows(), max(len(heads), len(groups)) < limit
