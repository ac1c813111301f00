"""All that Caraway ever asks a schedd about its jobs. Every question names its attributes."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.model.jobs.membership import OF_A_DAG, OF_A_FACTORY, OF_A_MEMBER
from caraway.model.jobs.privacy import is_private, without_private
from collectors.live.query import DaemonQuery, plain_ad

# Puts a query to a schedd, within so many seconds. Raises QueryError.
Ask = Callable[[DaemonQuery, float], list[Ad]]

OWNERSHIP = ("User", "Owner", "AccountingGroup", "AcctGroup", "AcctGroupUser", "NiceUser")
REQUESTS = ("RequestCpus", "RequestMemory", "RequestGPUs")

# A schedd may round any of these, and keeps the true value under the name with _RAW.
_FIGURES = (
    *REQUESTS,
    *("RequestDisk", "DiskUsage", "ImageSize", "ResidentSetSize", "MemoryUsage"),
    *("RemoteWallClockTime", "LastRemoteWallClockTime", "CommittedTime", "NumJobStarts"),
    *("RemoteUserCpu", "RemoteSysCpu", "CumulativeRemoteUserCpu", "CumulativeRemoteSysCpu"),
)
JOB_ATTRIBUTES = (
    *("ClusterId", "ProcId", "GlobalJobId", "JobUniverse", "JobStatus", "LastJobStatus"),
    *OWNERSHIP,
    *_FIGURES,
    *(f"{name}_RAW" for name in _FIGURES),
    *("QDate", "EnteredCurrentStatus", "JobStartDate", "JobCurrentStartDate", "ShadowBday"),
    *("CompletionDate", "LastVacateTime", "VacateReasonCode", "NumJobCompletions", "NumHolds"),
    *("CpusProvisioned", "MemoryProvisioned", "GPUsProvisioned", "GPUsAverageUsage"),
    *("RemoteHost", "LastRemoteHost", "MinHosts", "MaxHosts", "RoutedToJobId"),
    *("ExitCode", "ExitSignal", "ExitBySignal", "RemoveReason"),
    *("HoldReason", "HoldReasonCode", "HoldReasonSubCode", "LastHoldReasonCode"),
    *("Requirements", "Rank", "ConcurrencyLimits", "JobPrio"),
    *("FileSystemDomain", "ExecutableSize"),
    *("ActivationExecutionDuration", "ActivationSetupDuration"),
    *("LastRejMatchReason", "LastRejMatchTime"),
    *("RemotePool", "LastRemotePool", "CumulativeSlotTime", "NumJobReconnects"),
    *(f"MachineAttrCpus{run}" for run in range(5)),
    "MachineAttrSlotWeight0",
    *(*OF_A_MEMBER, *OF_A_DAG, *OF_A_FACTORY, "JobMaterializeDate", "FirstJobMatchDate"),
    *("LastHoldReason", "ReleaseReason", "NumHoldsByReason", "VacateReason"),
    *("KeepClaimIdle", "DeferralTime", "DeferralPrepTime", "RequireGPUs"),
    *("ProjectName", "MachineAttrGLIDEIN_Site0"),
)


class ScheddAddress(NamedTuple):
    address: str
    version: str

    @classmethod
    def of(cls, ad: Ad) -> "ScheddAddress":
        return cls(str(ad.get("MyAddress", "")), str(ad.get("CondorVersion", "")))

    def client(self, htcondor: Any, classad: Any) -> Any:
        location = {"MyAddress": self.address, "CondorVersion": self.version}
        return htcondor.Schedd(classad.ClassAd(location))


class QueueQuery(NamedTuple):
    schedd: ScheddAddress
    constraint: str
    projection: tuple[str, ...]
    limit: int
    # A member of the bindings' QueryOpt. Never DefaultMyJobsOnly, which condor_q would send.
    option: str = "Default"

    def run(self, htcondor: Any, classad: Any) -> list[Ad]:
        found = self.schedd.client(htcondor, classad).query(
            constraint=self.constraint,
            projection=list(self.projection),
            limit=self.limit,
            opts=getattr(htcondor.QueryOpt, self.option),
        )
        return [plain_ad(ad, classad) for ad in found]


class HistoryQuery(NamedTuple):
    """The reply is newest first, and ends before the first record for which `since` is true."""

    schedd: ScheddAddress
    projection: tuple[str, ...]
    limit: int
    since: str | None = None
    constraint: str | None = None

    def run(self, htcondor: Any, classad: Any) -> list[Ad]:
        found = self.schedd.client(htcondor, classad).history(
            constraint=self.constraint,
            projection=list(self.projection),
            match=self.limit,
            # Most bindings before 25.7 take a string for a job id, and refuse any other.
            since=classad.ExprTree(self.since) if self.since else None,
        )
        # A schedd adds the attributes that the expressions of a projection name.
        return [without_private(plain_ad(ad, classad)) for ad in found]


def projection(*names: Iterable[str]) -> tuple[str, ...]:
    """The names once each, in any letter case, but for the private ones."""
    spellings = {name.lower(): name for some in reversed(names) for name in some}
    return tuple(sorted(name for name in spellings.values() if not is_private(name)))
