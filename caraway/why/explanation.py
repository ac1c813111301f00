"""The answer for one group of like jobs."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from caraway.model.snapshots import QueueGroup
from caraway.text.counts import count_of, number, some_of

MAX_JOBS_NAMED = 100

Cause = Literal[
    "held",
    "throttle",
    "elsewhere",
    "too-large",
    "requirements",
    "start",
    "deferred",
    "cool-down",
    "failing-start",
    "unavailable",
    "excluded",
    "concurrency-limit",
    "quota",
    "ceiling",
    "schedd-limit",
    "no-negotiator",
    "busy",
    "next-cycle",
    "unknown",
]
# Each cause in a few words, for a heading or a table.
CAUSES: dict[Cause, str] = {
    "held": "Held",
    "throttle": "Held back by its workflow",
    "elsewhere": "Waiting elsewhere",
    "too-large": "Larger than any machine",
    "requirements": "Requirements match no machine",
    "start": "Refused by START",
    "deferred": "Deferred",
    "cool-down": "Cooling down",
    "failing-start": "Failing to start",
    "unavailable": "Its machines take no jobs",
    "excluded": "Left out by the negotiator",
    "concurrency-limit": "Concurrency limit reached",
    "quota": "Group quota used up",
    "ceiling": "Submitter at its ceiling",
    "schedd-limit": "Schedd at its limit",
    "no-negotiator": "No negotiator",
    "busy": "Waiting for a free slot",
    "next-cycle": "Waiting for the next cycle",
    "unknown": "Not known",
}

# Whether the wait ends by itself or once somebody acts. It is `never` only if no drain, repair,
# ending job or other pool would end it.
Outlook = Literal["passes", "needs-action", "never", "unknown"]

Evidence = dict[str, Any]

_MACHINES_NAMED = 10
_SLOT_COUNTS = {
    "pass_requirements": "Pass Requirements",
    "pass_start": "Pass START",
    "fit_when_empty": "Fit when empty",
    "unavailable": "Fit, but take no job",
    "fit_now": "Fit now",
}
_TEXTS = {
    "hold_reason": "HoldReason",
    "hold_code": "HoldReasonCode",
    "holds": "Times held",
    "to_come": "Jobs yet to materialize",
    "since": "The first of these, since",
    "rejection": "The negotiator last said",
}


class Reason(NamedTuple):
    cause: Cause
    summary: str
    remedy: str
    outlook: Outlook

    @property
    def lasting(self) -> bool:
        return self.outlook == "never"


class ClauseRow(NamedTuple):
    clause: str
    outcome: str
    # Whether it alone keeps the job from every slot.
    is_decisive: bool


class Explanation(NamedTuple):
    # The first MAX_JOBS_NAMED, as `caraway jobs` names them.
    jobs: list[str]
    schedd: str
    group: QueueGroup
    cause: Cause
    summary: str
    remedy: str
    outlook: Outlook
    evidence: Evidence

    def naming_first(self, job: str) -> "Explanation":
        _, slash, schedd = "".join(self.jobs[:1]).partition("/")
        names = (job, *(each for each in self.group.jobs if each != job))
        jobs = [name + slash + schedd for name in names[:MAX_JOBS_NAMED]]
        return self._replace(jobs=jobs, group=self.group._replace(jobs=names))

    def as_json(self) -> dict[str, object]:
        return {
            "jobs": self.jobs,
            "count": self.group.size,
            "submitter": self.group.submitter,
            "cause": self.cause,
            "summary": self.summary,
            "evidence": self.evidence | {"outlook": self.outlook},
            "remedy": self.remedy,
        }

    def clause_rows(self) -> list[ClauseRow]:
        """Each clause of the job's Requirements, then each of the slots' that refuses it."""
        own, start = (self.evidence.get(key, ()) for key in ("requirements", "start_refusals"))
        rows = [
            ClauseRow(each["clause"], f"passed by {count_of(each['slots'], 'slot')}", False)
            if each["slots"]
            else ClauseRow(each["clause"], "passed by no slot", True)
            for each in own
        ]
        for each in start:
            outcome = f"refuses it on {count_of(each['slots'], 'slot')}"
            rows.append(ClauseRow(each["clause"], outcome, each["slots"] == self.evidence["slots"]))
        return rows

    def evidence_rows(self) -> Iterator[tuple[str, str]]:
        """The rest of the evidence, as a label and a text."""
        found = self.evidence
        for key, label in _SLOT_COUNTS.items():
            if key in found:
                yield label, f"{found[key]:,} of {count_of(found['slots'], 'slot')}"
        if priority := found.get("priority"):
            place = f"{priority['rank']:,} of {priority['of']:,}"
            yield "Priority", f"{number(priority['effective'])}, which ranks {place}"
        if quota := found.get("quota"):
            surplus = "accepts surplus" if quota["accepts_surplus"] else "no surplus"
            use = f"{_use(quota['used'], quota['quota'])} at the last cycle"
            yield f"Quota of {quota['group']}", f"{use}, {surplus}"
        if ceiling := found.get("ceiling"):
            yield "Ceiling", _use(ceiling["used"], ceiling["ceiling"])
        for limit in found.get("limits", ()):
            yield f"Limit {limit['name']}", _use(limit["used"], limit["cap"])
        if schedd := found.get("schedd"):
            yield "Jobs running on the schedd", _use(schedd["running"], schedd["limit"])
        yield from ((label, str(found[key])) for key, label in _TEXTS.items() if key in found)
        for key, label in (("machines_now", "Room now on"), ("machines", "Could run on")):
            if key in found:
                yield label, some_of(found[key], _MACHINES_NAMED)
        if unsettled := found.get("not_evaluated"):
            yield "Could not be evaluated", "; ".join(unsettled)


def _use(used: float, most: float | None) -> str:
    if most is None:
        return f"{number(used)} in use; its cap is not known"
    return f"{number(used)} of {number(most)} in use"
