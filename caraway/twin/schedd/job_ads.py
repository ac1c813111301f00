"""A job's ClassAd, as condor_q or condor_history would show it."""

from collections.abc import Iterator

from caraway.condor.ads.ad import Ad
from caraway.twin.schedd.jobs import COMPLETED, Job
from caraway.twin.schedd.rounding import Rounding


def job_ads(job: Job, schedd: str, owner: str, rounding: Rounding) -> Iterator[Ad]:
    """One ad for each of the jobs that `job` stands for."""
    own = _own_attributes(job, owner)
    taken = {name.lower() for name in (*own, "ProcId", "GlobalJobId")}
    common: Ad = {}
    for name, value in job.request.written.items():
        if name.lower() not in taken:
            rounding.write(common, name, value)
    for name, value in own.items():
        rounding.write(common, name, value)
    for proc in range(job.proc, job.proc + job.count):
        yield common | {
            "ProcId": proc,
            "GlobalJobId": f"{schedd}#{job.cluster}.{proc}#{job.queued}",
        }


def _own_attributes(job: Job, owner: str) -> Ad:
    ad: Ad = {
        "MyType": "Job",
        "ClusterId": job.cluster,
        "Owner": owner,
        "AccountingGroup": job.submitter.name.rpartition("@")[0],
        "QDate": job.queued,
        "JobStatus": job.status,
        "EnteredCurrentStatus": job.entered_status,
        "NumJobStarts": job.runs,
        "NumCkpts": job.checkpoints,  # the one sum that the shadow reads back unrounded
        "CommittedTime": job.committed,
        "RemoteWallClockTime": job.wall_clock,
    }
    if job.runs:
        ad["JobStartDate"], ad["JobCurrentStartDate"] = job.first_start, job.current_start
    if job.status == COMPLETED:
        ad["CompletionDate"] = job.entered_status
    return ad
