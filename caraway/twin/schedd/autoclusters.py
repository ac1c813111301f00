"""Autoclusters, and whether their jobs can ever run."""

from collections.abc import Hashable, Iterator
from operator import gt

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.classad import ClassAd, examine
from caraway.text.counts import count_of
from caraway.twin.expressions import as_number, is_true
from caraway.twin.matching import Condition, JobExpression, Matching
from caraway.twin.notes import Notes
from caraway.twin.schedd.requests import SUBMIT_DEFAULTS, Request, expression_text
from caraway.twin.startd.fleet import Fleet
from caraway.twin.startd.slot import SlotClass
from caraway.twin.startd.slot_ads import class_ad

_DEFAULTS = {name.lower(): value for name, value in SUBMIT_DEFAULTS.items()} | {"jobstatus": 1}
_MAX_CLAUSE_LENGTH = 200


class Autocluster:
    """Jobs that agree on every significant attribute. The first of them stands for all."""

    __slots__ = (
        *("ad", "assets", "can_never_run", "cpus", "definitions", "jobs", "key", "limits"),
        *("is_ranked", "machine_rank", "memory", "number", "rank", "requirements", "start"),
    )

    def __init__(self, key: Hashable, number: int, request: Request, ad: ClassAd) -> None:
        self.key = key
        self.number = number
        self.cpus = request.cpus
        self.memory = request.memory
        self.assets = request.assets
        self.limits = request.limits
        self.ad = ad
        self.definitions = request.definitions
        self.jobs = 0
        self.can_never_run = self.is_ranked = False
        # Each is None where there is nothing to evaluate.
        self.start: Condition | None = None
        self.machine_rank: JobExpression | None = None
        self.requirements: Condition | None = None
        self.rank: JobExpression | None = None

    def fits(self, kind: SlotClass) -> bool:
        if self.cpus > kind.cpus or self.memory > kind.memory:
            return False
        if self.assets and not self.has_assets_in(kind):
            return False
        if self.start and not self.start.holds(kind):
            return False
        return not self.requirements or self.requirements.holds(kind)

    def has_assets_in(self, kind: SlotClass) -> bool:
        return not self.assets or (bool(kind.assets) and not any(map(gt, self.assets, kind.assets)))

    def ranked_by(self, kind: SlotClass) -> float:
        """The machine's RANK of these jobs."""
        return as_number(self.machine_rank.value(kind)) if self.machine_rank else 0.0

    def claim_rank(self, kind: SlotClass) -> float:
        """CurrentRank. A startd that has no RANK takes the job's own Rank for it."""
        if self.rank and not kind.profile.has_rank:
            return as_number(self.rank.value(kind))
        return self.ranked_by(kind)


class AutoclusterFactory:
    """Forms autoclusters for every schedd, and notes those whose jobs can never run."""

    def __init__(
        self, fleet: Fleet, matching: Matching, notes: Notes, sized_by_knobs: bool
    ) -> None:
        self._sized_by_knobs = sized_by_knobs
        self._fleet = fleet
        self._matching = matching
        self._notes = notes
        self._has_start = fleet.values_of("Start") != {True}
        self._has_rank = any(isinstance(rank, Expression) for rank in fleet.values_of("Rank"))
        self._formed = 0

    def form(self, key: Hashable, request: Request, own: Ad, origin: str) -> Autocluster:
        """`own` is what the schedd has set, of the significant attributes."""
        self._formed += 1
        ad = ClassAd(_DEFAULTS | own | request.matching_ad)
        jobs = Autocluster(key, self._formed, request, ad)
        if self._has_start:
            jobs.start = self._matching.condition(None, ad, jobs.definitions)
        if self._has_rank:
            jobs.machine_rank = self._matching.bind("MY.Rank", ad, jobs.definitions, of_slot=True)
        if requirements := expression_text(request.matching_ad.get("requirements")):
            jobs.requirements = self._matching.condition(requirements, ad, jobs.definitions)
        if request.matching_ad.get("rank"):
            jobs.rank = self._matching.bind("MY.Rank", ad, jobs.definitions, of_slot=False)
        jobs.is_ranked = bool(jobs.machine_rank or jobs.rank)
        if not any(map(jobs.fits, self._fleet.empty_classes)) and (why := self._why_never(jobs)):
            jobs.can_never_run = True
            self._notes.add_once(why, origin, why)
        return jobs

    def _why_never(self, jobs: Autocluster) -> str | None:
        """None if a slot may yet take them, at another time or once it is carved."""
        kinds = self._fleet.empty_classes
        large = [k for k in kinds if jobs.cpus <= k.cpus and jobs.memory <= k.memory]
        if not kinds:
            return "no job can run: the negotiator sees no slot"
        if not large:
            cpus, memory = max((kind.cpus, kind.memory) for kind in kinds)
            return (
                f"jobs of {count_of(jobs.cpus, 'core')} and {jobs.memory} MiB can never run: the "
                f"largest slot has {cpus} and {memory} MiB{self._see('NUM_CPUS and MEMORY')}"
            )
        equipped = [kind for kind in large if jobs.has_assets_in(kind)]
        if not equipped:
            return self._missing_assets(jobs, large)
        refusals = []
        for kind in equipped:
            if (refusal := next(self._lasting_refusals(jobs, kind), None)) is None:
                return None
            refusals.append(refusal)
        text = self._describe(refusals[0], jobs, equipped[0])
        others = ", and the other slots refuse them too" if len(set(refusals)) > 1 else ""
        return f"jobs like this can never run: {text[0]}{others}{text[1]}"

    def _see(self, knobs: str) -> str:
        return f" (see {knobs})" if self._sized_by_knobs else ""

    def _missing_assets(self, jobs: Autocluster, kinds: list[SlotClass]) -> str:
        names = self._fleet.asset_names
        most = [max(k.assets[n] if k.assets else 0 for k in kinds) for n in range(len(names))]
        for name, wanted, offered in zip(names, jobs.assets, most, strict=True):
            if wanted > offered:
                knob = "DISK" if name == "Disk" else f"MACHINE_RESOURCE_{name}"
                return (
                    f"jobs with Request{name} = {wanted} can never run: a slot that is large "
                    f"enough for them has at most {offered}{self._see(knob)}"
                )
        return "jobs like this can never run: no one slot has all the resources that they request"

    def _lasting_refusals(self, jobs: Autocluster, kind: SlotClass) -> Iterator[JobExpression]:
        """The clauses that are not true, whatever the time and however the slot is carved."""
        for condition in filter(None, (jobs.start, jobs.requirements)):
            for clause in condition.fixed_clauses(kind):
                carved = kind.partitionable and clause.carved
                if not (carved or is_true(clause.value(kind))):
                    yield clause

    def _describe(
        self, clause: JobExpression, jobs: Autocluster, kind: SlotClass
    ) -> tuple[str, str]:
        """What refuses them, and advice."""
        ads = (class_ad(kind), jobs.ad) if clause.of_slot else (jobs.ad, class_ad(kind))
        verdict = examine(clause.text, *ads)
        whose = "START" if clause.of_slot else "their Requirements"
        result = "undefined" if verdict.value is None else "false"
        text = f"{clause.text[:_MAX_CLAUSE_LENGTH]} in {whose} is {result}"
        if not verdict.missing:
            return text, ""
        name = verdict.missing[0]
        is_clone = any(shape.names for shape in self._fleet.machines.values())
        stored = ". A clone's jobs have only the attributes that were stored" if is_clone else ""
        return text, (
            f". Neither these jobs nor the slot has {name}: if it is misspelt or lacks quotes, "
            f"mend that; if a cron job or the machine sets it, add the lines "
            f"{name} = VALUE and STARTD_ATTRS = $(STARTD_ATTRS) {name}; if the job does, give the "
            f"workload +{name}=VALUE, or a column of that name{stored}"
        )
