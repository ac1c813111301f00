"""Which DAG, factory or batch a job belongs to."""

from typing import Literal, NamedTuple

from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.privacy import safe_value
from caraway.model.jobs.record import JobRecord

WorkflowType = Literal["dag", "factory", "batch"]

# What a DAGMan job says of its DAG. It renews these every DAGMAN_QUEUE_UPDATE_INTERVAL.
OF_A_DAG = (
    *("DAG_NodesTotal", "DAG_NodesDone", "DAG_NodesFailed", "DAG_NodesFutile", "DAG_NodesQueued"),
    *("DAG_NodesReady", "DAG_NodesPrerun", "DAG_NodesPostrun", "DAG_JobsIdle", "DAG_Status"),
    *("DAG_AdUpdateTime", "DAGMan_MaxJobs", "DAGMan_MaxIdle", "DAGMan_MaxPreScripts"),
    *("DAGMan_MaxPostScripts", "OtherJobRemoveRequirements"),
)
OF_A_FACTORY = (
    *("TotalSubmitProcs", "JobMaterializeNextProcId", "JobMaterializeLimit"),
    *("JobMaterializeMaxIdle", "JobMaterializePaused", "JobMaterializePauseReason"),
)
OF_A_MEMBER = ("DAGManJobId", "DAGNodeName", "DAGParentNodeNames", "JobBatchName")


class WorkflowKey(NamedTuple):
    """Within one schedd. Clusters that an owner gave one name are one batch, as in condor_q."""

    type: WorkflowType
    cluster: int = 0
    owner: str = ""
    label: str = ""


def is_dagman(job: JobAttributes) -> bool:
    """Before it has run, only its wish to take its nodes with it marks it."""
    return "dag_nodestotal" in job or "DAGManJobId" in job.text("otherjobremoverequirements")


def own_workflow(job: JobAttributes, record: JobRecord) -> WorkflowKey | None:
    """That in which it is a job. A DAGMan job is one only in the DAG above its own."""
    if dagman := job.whole("dagmanjobid"):
        return WorkflowKey("dag", dagman)
    if is_dagman(job) or record.role == "routed":
        return None
    if "jobmaterializenextprocid" in job or "jobmaterializedate" in job:
        return WorkflowKey("factory", record.id.cluster)
    if label := batch_label(job):
        return WorkflowKey("batch", 0, record.owner, label)
    return WorkflowKey("batch", record.id.cluster)


def batch_label(job: JobAttributes) -> str:
    return str(safe_value("JobBatchName", job.text("jobbatchname")) or "")
