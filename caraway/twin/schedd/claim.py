"""The schedd's record of a claim, which is also what the startd sees of it."""

from collections.abc import Callable
from dataclasses import dataclass

from caraway.condor.ads.ad import Ad
from caraway.condor.classad import ClassAd
from caraway.twin.schedd.job_ads import JobAds
from caraway.twin.schedd.jobs import Job
from caraway.twin.startd.slot import Interruption, Slot


@dataclass(frozen=True, slots=True)
class ClaimContext:
    """What all of one schedd's claims share."""

    ads: JobAds
    start: int
    job_attributes: list[str]  # STARTD_JOB_ATTRS
    evict: Callable[["Claim", Interruption], None]


class Claim:
    __slots__ = (
        *("_context", "began", "ends", "job", "over", "reconnected", "shadow_since", "since"),
        *("rank", "slot", "work"),
    )

    def __init__(self, context: ClaimContext, slot: Slot, job: Job, rank: float, now: int) -> None:
        self._context = context
        self.slot = slot
        self.job = job
        self.rank = rank  # which every later job on the claim must reach
        self.since = self.shadow_since = now
        self.reconnected = self.over = False
        # Of the current run: its start and end, and the runtime that it does.
        self.began = self.ends = self.work = 0.0

    def renewed(self) -> "Claim":
        """The same claim, for which the events that were planned for this run no longer count."""
        claim = Claim(self._context, self.slot, self.job, self.rank, self.since)
        claim.reconnected, claim.began = self.reconnected, self.began
        self.over = True
        self.slot.tenant = claim
        return claim

    def job_ad(self, time: float) -> Ad:
        return self._context.ads.first(self.job, self._context.start + int(time))

    def was_submitted_with(self, attribute: str) -> bool:
        return attribute.lower() in self.job.request.matching_ad

    def slot_attributes(self, time: float) -> Ad:
        job, context = self.job, self._context
        age = max(context.start + int(time) - job.current_start, 0)
        behaviour = job.request.behaviour
        ad = behaviour.usage(age, ended=False)
        ad |= {
            "JobId": f"{job.cluster}.{job.proc}",
            "GlobalJobId": context.ads.ids(job, job.proc)["GlobalJobId"],
            "RemoteScheddName": context.ads.schedd,
            "RemoteOwner": job.submitter.ad["User"],
            "JobUniverse": job.request.matching_ad.get("jobuniverse", 5),
            "ImageSize": job.request.matching_ad["imagesize"],
            "JobState": "Running",
            "JobStart": job.current_start,
            "TotalJobRunTime": age,
            "TotalClaimRunTime": age + job.current_start - self.since,
            "EnteredCurrentState": self.since,
            "EnteredCurrentActivity": job.current_start,
        }
        load = job.request.cpus if behaviour.busy_cores is None else behaviour.busy_cores
        ad["LoadAvg"] = ad["CondorLoadAvg"] = float(load)
        if self.slot.limits:
            ad["ConcurrencyLimits"] = ",".join(
                name if weight == 1 else f"{name}:{weight:g}" for name, weight in self.slot.limits
            )
        if context.job_attributes:
            whole = ClassAd(self.job_ad(time))
            values = {name: whole[name.lower()] for name in context.job_attributes}
            ad |= {name: v for name, v in values.items() if isinstance(v, int | float | str)}
        return ad

    def evict(self, why: Interruption) -> None:
        self._context.evict(self, why)
