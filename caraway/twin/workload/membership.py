"""What a job's ad and events say of its DAG or factory, and of its holds."""

import re
import sys
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, Expression
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.record import JobRecord
from caraway.twin.workload.model import Workflow

_SLEEP = re.compile(r"\bSleepCycleTimeAvg = ([0-9]{1,6}\.[0-9]+)[; ]")
# A released job is matched in the next cycle, which these seconds leave time to ask for.
_BEFORE_START = 6


class Member(NamedTuple):
    """`dag` is the cluster of its DAGMan job, and 0 in a factory."""

    dag: int
    node: str = ""
    parents: str = ""
    max_idle: int = 0
    limit: int = 0


class DagmanJob(NamedTuple):
    submitted: int
    ended: float
    max_idle: int
    max_jobs: int
    # The mean seconds between its scans.
    sleep: float | None = None


class Place(NamedTuple):
    """Where a job stands in its workflow, which came at the epoch second `submitted`."""

    workflow: Workflow
    submitted: int
    node: str = ""
    parents: tuple[str, ...] = ()
    delay: int = 0
    joined: bool = False
    # Some of the workflow's jobs are not known.
    is_partial: bool = False


def member_of(ad: JobAttributes) -> Member | None:
    if dag := ad.whole("dagmanjobid"):
        return Member(dag, ad.text("dagnodename"), sys.intern(ad.text("dagparentnodenames")))
    max_idle, limit = _limit(ad, "jobmaterializemaxidle"), _limit(ad, "jobmaterializelimit")
    return Member(0, max_idle=max_idle, limit=limit) if max_idle or limit else None


def dagman_of(submitted: int, ended: float, ad: Ad) -> DagmanJob:
    job = JobAttributes(ad)
    statistics = ad.get("DAG_Stats")
    sleep = _SLEEP.search(statistics.text) if isinstance(statistics, Expression) else None
    limits = _limit(job, "dagman_maxidle"), _limit(job, "dagman_maxjobs")
    return DagmanJob(submitted, ended, *limits, sleep and float(sleep[1]))


def release_of(record: JobRecord, ad: JobAttributes) -> tuple[int, bool]:
    """When it was last released before it ran, or 0; and whether that accounts for its holds.

    An ad does not say when a hold ended. Such a job is let go just before it really started.
    """
    holds = max(ad.whole("numholds") or 0, sum(event.what == "held" for event in record.events))
    first = record.runs[0].start if record.runs else sys.maxsize
    releases = [e.time for e in record.events if e.what == "released" and e.time <= first]
    if releases and (len(record.runs) < 2 or len(releases) >= holds):
        return releases[-1], True
    if not (holds or ad.whole("lastholdreasoncode")):
        return 0, True
    return (first - _BEFORE_START if len(record.runs) == 1 else 0), False


def _limit(ad: JobAttributes, name: str) -> int:
    return min(max(ad.whole(name) or 0, 0), 2**31 - 1)
