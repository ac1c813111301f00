"""What daemons' configs keep from matching, which no ad shows."""

import re
from functools import cached_property
from typing import NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.condor.ads.values import format_value
from caraway.condor.classad import ClassAd, examine
from caraway.condor.classad.values import ABSENT
from caraway.errors import InputError
from caraway.model.snapshots import QueueSnapshot
from caraway.state import PoolState
from caraway.why.matching.fit import Fitter
from caraway.why.matching.matcher import Passing, WaitingJob
from caraway.why.matching.slot_table import Rows

SLOT, JOB, SUBMITTER = (f"NEGOTIATOR_{each}_CONSTRAINT" for each in ("SLOT", "JOB", "SUBMITTER"))
VANILLA = "START_VANILLA_UNIVERSE"

_NO_JOB = WaitingJob({})
_OF_NESTED_AD = re.compile(r'"(?:\\"|[^"])*"|\b(job|slot|owner|schedd)\.(\w+)', re.IGNORECASE)
_OWNER_COUNTS = {"jobsrunning": "running", "jobsidle": "idle", "jobsheld": "held"}


class Constraint(NamedTuple):
    knob: str
    text: str


class Constraints:
    def __init__(self, state: PoolState) -> None:
        self._state = state
        self._knobs: dict[tuple[str, str, str], str] = {}
        self._negotiators = [each.name for each in state.negotiators] or [""]
        self._owners: dict[tuple[str, str, str], int] = {}

    @cached_property
    def are_known(self) -> bool:
        return self._state.config_of("negotiator", self._negotiators[0]) is not None

    def knob(self, kind: str, daemon: str, knob: str) -> str:
        """Empty where it is not set, or the daemon's config is not known."""
        if (key := (kind, daemon, knob)) not in self._knobs:
            config = self._state.config_of(kind, daemon)
            self._knobs[key] = (config and config.text(knob, kind.upper())) or ""
        return self._knobs[key]

    def of_negotiators(self, knob: str) -> list[str]:
        return [self.knob("negotiator", name, knob) for name in self._negotiators]

    def slots_offered(
        self, fitter: Fitter, job: WaitingJob, submitter: str, schedd: str
    ) -> tuple[Rows, list[Constraint]]:
        """The slots that some negotiator would try this job on, and what leaves out the others."""
        rows, against = 0, []
        for name in self._negotiators:
            of_slot, of_job, of_user = (
                Constraint(knob, self.knob("negotiator", name, knob))
                for knob in (SLOT, JOB, SUBMITTER)
            )
            if of_user.text and self._refuses_submitter(of_user.text, submitter, schedd):
                against.append(of_user)
            elif of_job.text and self._refuses(of_job.text, job.class_ad, job.omitted):
                against.append(of_job)
            elif of_slot.text:
                rows |= fitter.matcher.passing(of_slot.text, _NO_JOB, of_slot=True).possible
                against.append(of_slot)
            else:
                return fitter.table.all, []
        return rows, against

    def schedd_starts(self, fitter: Fitter, job: WaitingJob, queue: QueueSnapshot) -> Passing:
        """The slots on which START_VANILLA_UNIVERSE lets the schedd start this job."""
        schedd = self._state.schedd_of(queue)
        text = self.knob("schedd", schedd.name, VANILLA)
        if not text:
            return fitter.everything

        def in_a_match(found: re.Match[str]) -> str:
            ad, name = (found[1] or "").lower(), found[2]
            if ad == "owner":
                return format_value(self._of_owner(queue, str(job.ad.get("User")), name.lower()))
            if ad == "schedd":
                value = ClassAd(schedd.ad)[name.lower()]
                return format_value(None if value is ABSENT else value)
            return {"job": f"MY.{name}", "slot": f"TARGET.{name}"}.get(ad, found[0])

        return fitter.matcher.passing(_OF_NESTED_AD.sub(in_a_match, text), job)

    def _of_owner(self, queue: QueueSnapshot, user: str, name: str) -> str | int | None:
        if name not in _OWNER_COUNTS:
            return user if name == "name" else None
        key = queue.schedd, user, _OWNER_COUNTS[name]
        if key not in self._owners:
            own = (each for each in queue.groups if each.ad.get("User") == user)
            self._owners[key] = sum(each.size for each in own if each.status == key[2])
        return self._owners[key]

    def _refuses_submitter(self, text: str, submitter: str, schedd: str) -> bool:
        ad = self._submitters.get((submitter, schedd))
        named: Ad = {"Name": submitter, "ScheddName": schedd}
        verdict = self._refuses(text, ClassAd(ad or named), ())
        # Without the submitter's own ad, what the constraint reads of it is not known.
        return verdict and (bool(ad) or not examine(text, named).missing)

    def _refuses(self, text: str, ad: ClassAd, unknown: tuple[str, ...]) -> bool:
        try:
            verdict = examine(text, ad, now=self._state.time)
        except InputError:
            return False
        is_sure = not verdict.unsettled and not any(n.lower() in unknown for n in verdict.missing)
        return is_sure and not verdict.holds

    @cached_property
    def _submitters(self) -> dict[tuple[object, object], Ad]:
        ads = (each.ad for each in self._state.trusted.ads("submitter"))
        return {(ad.get("Name"), ad.get("ScheddName")): ad for ad in ads}
