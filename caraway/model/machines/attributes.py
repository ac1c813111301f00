"""Which of a slot's attributes are its own, which describe its machine, and which are dropped."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import references
from caraway.errors import InputError

# Who has a slot, and how much of it they use.
CLAIM_ATTRIBUTES = (
    "RemoteUser",
    "AccountingGroup",
    "RemoteScheddName",
    "ProjectName",
    "JobId",
    "JobStart",
    "ConcurrencyLimits",
    "PreemptingConcurrencyLimits",
    "CPUsUsage",
    "MemoryUsage",
    "ResidentSetSize",
    "GPUsAverageUsage",
    "GPUsMemoryUsage",
)
# What a slot has and does now. Any other attribute is the same for a slot and its dynamic slots.
OWN_ATTRIBUTES = (
    "Name",
    "Machine",
    "SlotType",
    "PartitionableSlot",
    "DynamicSlot",
    "SlotID",
    "SlotTypeID",
    "State",
    "Activity",
    "EnteredCurrentState",
    "EnteredCurrentActivity",
    "NumDynamicSlotsTime",
    "Offline",
    "Cpus",
    "Memory",
    "Disk",
    "GPUs",
    "AssignedGPUs",
    "AvailableGPUs",
    "LoadAvg",
    *CLAIM_ATTRIBUTES,
)

# What it takes to add slots up by state. A live pool is asked for these at every poll.
STATE_ATTRIBUTES = (
    *("MyType", "Name", "Machine", "LastHeardFrom", "MyCurrentTime"),
    *("State", "Activity", "SlotType", "PartitionableSlot", "BackfillSlot"),
    *("Cpus", "Memory", "GPUs", "Offline", "Start", "GLIDEIN_ToRetire"),
)

_READ_BY_NAME = (
    *OWN_ATTRIBUTES,
    *(f"{total}{what}" for total in ("Total", "TotalSlot") for what in ("Cpus", "Memory", "Disk")),
    *(f"RecentJobBusyTime{figure}" for figure in ("Avg", "Count", "Min", "Max")),
    *("TotalGPUs", "TotalSlotGPUs", "GPUs_DeviceName", "CUDADeviceName", "MachineResources"),
    *("Start", "Requirements", "Rank", "SlotWeight", "BackfillSlot"),
    *("Arch", "OpSys", "OpSysAndVer", "GLIDEIN_Site"),
    *("Draining", "DrainReason", "LastDrainStartTime", "LastDrainStopTime"),
)
_SPELLINGS = {name.lower(): name for name in _READ_BY_NAME}

# A daemon's counters, clocks and addresses, and what a slot repeats of its job's ad.
_BOOKKEEPING = re.compile(
    r"""
    (monitorself|update|child|totaltime|expectedmachine|last|daemon|wakeonlan|iswake
      |hibernation|authenticat|remote|preempting|collector_host|uptime|startofjob|firstupdate
      |jobbusytime|jobduration|recent(?!jobbusytime)|\w+_last_?(end|update|ioerr)$)
    | (mytype|targettype|mycurrenttime|myaddress|addressv1|startdipaddr|subnetmask|hardwareaddress
      |privatenetworkname|clientmachine|activationrequests|claimrequests|claimendtime|jobstarts
      |job(rank|userprio)?preemptions|newdslotnotmatch|nextfetchworkdelay|clockday|clockmin
      |consoleidle|keyboardidle|condorloadavg|total(condor)?loadavg|cpubusytime|currentrank
      |numdynamicslots|totalslots|dslotid|parentslotid|issplittable|numpids|jobpid|starterpid
      |globaljobid|jobuniverse|imagesize|executablesize|diskusage|virtualmemory|scratchdirfilecount
      |total(claim|job)(run|suspend)time|retirementtimeremaining|std(out|err)mtime
      |starterabilitylist|pslotrollupinformation|proportionalsetsizekb)$
    """,
    re.IGNORECASE | re.VERBOSE,
)


@lru_cache(maxsize=16384)
def is_bookkeeping(name: str) -> bool:
    return _BOOKKEEPING.match(name) is not None and name.lower() not in _SPELLINGS


def without_bookkeeping(ad: Ad) -> Ad:
    """The rest of a slot's ad, in HTCondor's spelling. What its policy names is kept too."""
    spellings, dropped = _sorted_names(tuple(ad))
    kept = {spelling: ad[name] for name, spelling in spellings.items()}
    policy = map(kept.get, ("Requirements", "Start", "Rank"))
    by_lower = by_lower_case(tuple(ad))
    named = map(by_lower.get, names_behind(policy, lambda key: ad.get(by_lower.get(key, ""))))
    return kept | {name: ad[name] for name in named if name in dropped}


def names_behind(values: Iterable[Value], value_of: Callable[[str], Value]) -> set[str]:
    """In lower case, the attributes that the values name, and those that they name in turn."""
    names: set[str] = set()
    pending = list(values)
    while pending:
        if type(value := pending.pop()) is Expression:
            new = _names_in_text(value.text) - names
            names |= new
            pending += map(value_of, new)
    return names


def names_in(value: Value) -> frozenset[str]:
    """The attributes that a value names, in lower case."""
    return _names_in_text(value.text) if type(value) is Expression else frozenset()


@lru_cache(maxsize=4096)
def _names_in_text(text: str) -> frozenset[str]:
    try:
        return frozenset(name.lower() for name in references(text))
    except InputError:
        return frozenset()


@lru_cache(maxsize=256)
def _sorted_names(names: tuple[str, ...]) -> tuple[dict[str, str], frozenset[str]]:
    """The spelling of each name that is kept, and the names that are not."""
    dropped = frozenset(filter(is_bookkeeping, names))
    return {n: _SPELLINGS.get(n.lower(), n) for n in names if n not in dropped}, dropped


@lru_cache(maxsize=256)
def by_lower_case(names: tuple[str, ...]) -> dict[str, str]:
    return {name.lower(): name for name in names}
