"""What a job does once it runs, from the attributes that its workload gives it."""

import math
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, Expression
from caraway.twin.expressions import as_integer, as_number

# A real job has these only once it has run, so the workload's values are kept from its ad.
MEASURED = frozenset(
    {"residentsetsize", "memoryusage", "cpususage", "gpusaverageusage", "exitcode", "holdreason"}
)

# The starter's first report on a job, and the seconds between its later ones.
FIRST_REPORT, _REPORT_INTERVAL = 8, 300
_MEMORY_USAGE = Expression("((ResidentSetSize + 1023) / 1024)")


class Behaviour(NamedTuple):
    peak_kib: float | None
    ramp_seconds: float  # over which its memory grows to the peak
    busy_cores: float | None
    busy_gpus: float | None
    exit_code: int
    hold_code: int  # its first run ends at once, in a hold with this code
    hold_reason: str

    def usage(self, seconds: float, ended: bool) -> Ad:
        """The attributes that the starter has reported, so long into a run."""
        if not ended:
            if seconds < FIRST_REPORT:
                return {}
            seconds -= (seconds - FIRST_REPORT) % _REPORT_INTERVAL
        ad: Ad = {}
        if self.peak_kib is not None:
            grown = min(seconds / self.ramp_seconds, 1) if self.ramp_seconds else 1
            ad["ResidentSetSize"] = math.ceil(self.peak_kib * grown)
            ad["MemoryUsage"] = _MEMORY_USAGE
        if self.busy_cores is not None:
            ad["CpusUsage"] = self.busy_cores
            ad["RemoteUserCpu"], ad["RemoteSysCpu"] = float(int(self.busy_cores * seconds)), 0.0
        if self.busy_gpus is not None:
            ad["GPUsAverageUsage"] = self.busy_gpus
        return ad

    def seconds_to_outgrow(self, mebibytes: int) -> float:
        if self.peak_kib is None or self.peak_kib <= mebibytes * 1024:
            return math.inf
        return self.ramp_seconds * mebibytes * 1024 / self.peak_kib


def read_behaviour(attributes: Ad) -> Behaviour:
    """`attributes` are by lower-case name."""
    peak = as_number(attributes.get("residentsetsize"))
    peak = peak or 1024 * as_number(attributes.get("memoryusage"))
    cores = as_number(attributes.get("cpususage"), otherwise=-1)
    gpus = as_number(attributes.get("gpusaverageusage"), otherwise=-1)
    reason = attributes.get("holdreason")
    return Behaviour(
        peak_kib=peak if peak > 0 else None,
        ramp_seconds=max(as_number(attributes.get("simmemoryramp")), 0),
        busy_cores=cores if cores >= 0 else None,
        busy_gpus=gpus if gpus >= 0 else None,
        exit_code=as_integer(attributes.get("exitcode")),
        hold_code=as_integer(attributes.get("simholdcode")),
        hold_reason=reason if isinstance(reason, str) else "",
    )
