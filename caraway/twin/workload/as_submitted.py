"""What a recorded job asked for when it was submitted, for a replayed history and a clone alike."""

import re
from functools import lru_cache
from math import ceil
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.classad import try_evaluate
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.record import JobRecord
from caraway.twin.workload.membership import Member, Place, member_of, release_of
from caraway.twin.workload.model import Apart, Submission

# What a job has only once it has been matched or has run, and what the twin sets by itself.
_NOT_SUBMITTED = re.compile(
    r"""
    (last(match|rej|job|remote|vacate|hold|release|suspension|ckpt|public|rematch)
      |num(job|shadow|ckpts|restarts|holds|vacates|system|pids|input|output)
      |cumulative|committed|remote(host|slot|pool|wall|user|sys)|recent|activation|machineattr
      |match_|firstjob|initialwait|jobcurrent|jobstart|jobfinished|joblast|shadow|autocluster
      |exit(code|status|by|signal|reason)|(hold|release|vacate|remove)reason|startd
      |sim(memoryramp|holdcode|forecast)|transfer\w*(queued|started|finished)$
      |\w*(provisioned|_raw)$)
    | (request(cpus|memory|disk|gpus)|clusterid|procid|globaljobid|qdate|servertime|jobstatus
      |enteredcurrentstatus|completiondate|jobruncount|currenthosts|schedd|mytype|targettype|toe
      |memoryusage|residentsetsize|cpususage|totalsuspensions|periodic\w+|onexit\w+)$
    """,
    re.VERBOSE,
)
_MEASURED = frozenset({"memoryusage", "residentsetsize", "imagesize"})


@lru_cache(maxsize=8192)
def is_set_later(lower_case_name: str) -> bool:
    return _NOT_SUBMITTED.match(lower_case_name) is not None


class AsSubmitted(NamedTuple):
    # In whole cores and MiB.
    cpus: int
    memory: int | None
    # Epoch seconds, or 0: when its hold ended, and when it was to execute.
    released: int
    deferral: int
    apart: Apart
    member: Member | None


def as_submitted(job: JobRecord, ad: Ad, attributes: JobAttributes) -> AsSubmitted:
    """An event log tells only of the memory that a slot gave."""
    given = job.runs[-1].resources.memory if job.runs else None
    memory = _first_memory_request(ad) or job.requested.memory or given
    released, is_dated = release_of(job, attributes)
    return AsSubmitted(
        max(ceil(job.requested.cpus), 1),
        None if memory is None else ceil(memory),
        released,
        attributes.date("deferraltime") or 0,
        "" if is_dated else "hold",
        member_of(attributes),
    )


def seconds_asleep(deferral: int, start: int, end: int) -> int:
    """The starter of a deferred job sleeps until its time, which is no part of its work."""
    return max(min(deferral, end) - start, 0)


def in_workflow(submission: Submission, place: Place, time: float) -> Submission:
    names = "workflow", "node", "parents", "delay", "joined"
    own = {name: getattr(place, name) for name in names}
    return submission._replace(time=time, partial=place.is_partial, **own)


def _first_memory_request(ad: Ad) -> float | None:
    """An expression such as the default follows the usage, of which there was none at first."""
    request = ad.get("RequestMemory")
    if type(request) is not Expression:
        return None
    before: Ad = {"ImageSize": ad.get("ExecutableSize")}
    for name, value in ad.items():
        key = name.lower()
        if key not in _MEASURED and (key.startswith("request") or not is_set_later(key)):
            before[name] = value
    value = try_evaluate(request.text, before)
    return value if isinstance(value, int | float) and 0 < value < 2**31 else None
