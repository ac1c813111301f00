"""It is on hold."""

import re
from math import ceil

from caraway.analysis.jobs.holds import describe_hold, exceeded_resource
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.snapshots import QueueGroup
from caraway.why.explanation import Evidence, Reason
from caraway.why.matching.fit import Fitter
from caraway.why.waiting import Waiting
from caraway.why.wording import quantity, shortened

_EVIDENCE = {"hold_code": "holdreasoncode", "hold_reason": "holdreason", "holds": "numholds"}
_SPOOLING = 16
_MEASURED = re.compile(r"usage(?: was)?:? (\d+) (?:megabytes|MB)", re.IGNORECASE)
# A job that was stopped at its limit would have gone on growing.
_HEADROOM = 1.5
_MIB_STEP = 128


def reason(waiting: Waiting) -> Reason | None:
    return of_group(waiting.group, waiting.slots.empty) if waiting.group.status == "held" else None


def evidence(job: JobAttributes) -> Evidence:
    found = {key: job.value(name) for key, name in _EVIDENCE.items()}
    return {key: value for key, value in found.items() if value is not None}


def of_group(group: QueueGroup, empty: Fitter) -> Reason:
    """Where the jobs' reasons or figures differ, a group has those of one, or the largest."""
    job = JobAttributes(group.ad)
    code, subcode = job.whole("holdreasoncode"), job.whole("holdreasonsubcode")
    hold, told = describe_hold(code, subcode), job.text("holdreason").strip()
    summary, remedy = f"It is held because {hold.cause}.", hold.remedy
    if told:
        says = "Of one, HTCondor says" if "holdreason" in group.omitted else "HTCondor says"
        summary += f' {says}: "{shortened(told)}"'
        summary += "" if told.endswith(".") else "."
    if (times := job.whole("numholds") or 0) > 1:
        # A shadow that holds a job once may raise this count several times.
        whom = "one of them" if "numholds" in group.omitted else "it"
        summary += f" The schedd counts {times:,} holds of {whom}."
    resource = exceeded_resource(code, subcode)
    if resource == "memory" or (resource is None and "memory" in told.lower()):
        figures, advice = _memory(group, empty, told)
        summary, remedy = summary + figures, advice or remedy
    return Reason("held", summary, remedy, "passes" if code == _SPOOLING else "needs-action")


def _memory(group: QueueGroup, empty: Fitter, told: str) -> tuple[str, str]:
    """What it used and was given, and what to ask for."""
    job, quoted = JobAttributes(group.ad), _MEASURED.search(told)
    limit = job.positive("memoryprovisioned") or job.positive("requestmemory")
    used = max(job.positive("memoryusage") or 0, int(quoted[1]) if quoted else 0)
    if limit is None:
        return "", ""
    figures = f" It was given {quantity('memory', limit)}"
    figures += f", and was last seen to use {quantity('memory', used)}." if used else "."
    wanted = ceil(max(used, limit) * _HEADROOM / _MIB_STEP) * _MIB_STEP
    if (most := empty.most("memory", empty.table.all)) and most <= max(used, limit):
        return figures, f"No slot has more than {quantity('memory', most)}: it must use less."
    name = group.jobs[0] if group.jobs else "JOB"
    edit = f"condor_qedit {name} RequestMemory {int(min(wanted, most or wanted))}"
    return figures, f"Ask for more, as with `{edit}`, then release it with condor_release."
