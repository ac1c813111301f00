"""What jobs ask for, worked out once for all that have the same attributes."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import references
from caraway.condor.config import Config
from caraway.model.machines.limits import parse_limits
from caraway.twin.expressions import Definitions, as_integer, as_number, definitions_in
from caraway.twin.matching import Matching
from caraway.twin.schedd.behaviour import Behaviour, read_behaviour
from caraway.twin.schedd.rounding import Rounding
from caraway.twin.startd.slot import Assets, Limits
from caraway.twin.stats.job_stats import size_bucket

DEFAULT_MEMORY_MIB = 128
DEFAULT_IMAGE_KIB = 2500
_DEFERRAL_PREP_SECONDS = 300
_DEFAULT_DISK_KIB, _DISK_STEP_KIB = 1024**2, 1024

# What condor_submit gives a job that says nothing else.
SUBMIT_DEFAULTS: Ad = {
    "JobUniverse": 5,
    "JobPrio": 0,
    "Rank": 0.0,
    "RequestDisk": _DEFAULT_DISK_KIB,
    "MinHosts": 1,
    "MaxHosts": 1,
}
# The attributes that the schedd sets, and that differ between the jobs of one request.
OF_SUBMITTER = frozenset({"owner", "user", "accountinggroup", "acctgroup", "acctgroupuser"})
OF_HISTORY = frozenset(
    """clusterid procid globaljobid qdate enteredcurrentstatus jobstartdate jobcurrentstartdate
    numjobstarts jobruncount numshadowstarts numjobcompletions numholds numvacates committedtime
    remotewallclocktime lastremotehost machineattrmachine0 holdreasoncode holdreasonsubcode
    lastholdreasoncode vacatereasoncode""".split()  # noqa: SIM905
)
_SET_BY_SCHEDD = OF_SUBMITTER | (OF_HISTORY - {"procid", "globaljobid"})
OWN_POLICY = frozenset(
    {"periodichold", "periodicrelease", "periodicremove", "periodicvacate"}
    | {"onexithold", "onexitremove"}
)
_ALWAYS_SIGNIFICANT = frozenset({"requirements", "rank", "concurrencylimits", "flockto"})
_NEGOTIATOR_KNOBS = (
    *("NEGOTIATOR_PRE_JOB_RANK", "NEGOTIATOR_POST_JOB_RANK"),
    *("PREEMPTION_REQUIREMENTS", "PREEMPTION_RANK"),
)


@dataclass(eq=False, slots=True)
class Request:
    key: Hashable  # of its autocluster, with the job's own values of the `varying` attributes
    varying: tuple[str, ...]
    cpus: int
    memory: int
    assets: Assets
    limits: Limits
    priority: int
    schedd: int | None
    size: int  # histogram bucket of ImageSize as the job ad holds it
    raw_size: int
    committed: int  # CommittedTime and NumCkpts as submitted
    checkpoints: int
    rounded: tuple[tuple[str, float, float], ...]  # name, value in the job ad, true value
    written: Ad
    matching_ad: Ad  # by lower-case name
    definitions: Definitions
    behaviour: Behaviour
    has_policy: bool  # expressions of its own, or a hold to come
    keep_claim: int  # KeepClaimIdle
    deferral_prep: int


class Requests:
    """Turns submissions into requests, under the config's rounding and significant attributes."""

    def __init__(
        self, config: Config, rounding: Rounding, matching: Matching, asset_names: tuple[str, ...]
    ) -> None:
        self._rounding = rounding
        self._matching = matching
        self._asset_requests = [f"request{name.lower()}" for name in asset_names]
        self._removed = _lowered(config, "REMOVE_SIGNIFICANT_ATTRIBUTES")
        self._fixed = _lowered(config, "SIGNIFICANT_ATTRIBUTES")
        knobs = (knob for knob in _NEGOTIATOR_KNOBS if config.is_set(knob, "NEGOTIATOR"))
        policy = matching.inputs("Start", "Rank", *(config.text(k, "NEGOTIATOR") for k in knobs))
        self._significant = (
            _ALWAYS_SIGNIFICANT | _lowered(config, "ADD_SIGNIFICANT_ATTRIBUTES") | policy.names
        )
        self._cached = lru_cache(maxsize=1024)(self._work_out)

    def of(self, cpus: int, memory: int | None, attributes: Mapping[str, Value]) -> Request:
        if not attributes:
            return self._cached(cpus, memory)
        # 6 and 6.0 are equal in Python, but round differently and differ as text.
        typed: list[Hashable] = [(k, v, type(v)) for k, v in attributes.items()]
        return self._cached(cpus, memory, *typed)

    def _work_out(
        self, cpus: int, memory: int | None, *attributes: tuple[str, Value, type]
    ) -> Request:
        spelling = {"imagesize": "ImageSize"} | {name.lower(): name for name, _, _ in attributes}
        spelling |= {"requestcpus": "RequestCpus", "requestmemory": "RequestMemory"}
        raw: Ad = {"imagesize": DEFAULT_IMAGE_KIB} | {k.lower(): v for k, v, _ in attributes}
        raw |= {"requestcpus": cpus, "requestmemory": memory or DEFAULT_MEMORY_MIB}
        rounded = {name: self._rounding.rounded(name, value) for name, value in raw.items()}
        written = {spelling[name]: value for name, value in raw.items()}
        image = as_integer(raw["imagesize"])
        if constraint := expression_text(rounded.pop("requiregpus", None)):
            rounded["requirements"] = _with_gpu_constraint(rounded, constraint)
        definitions = definitions_in(rounded)
        names = self._significant_names(definitions)
        behaviour = read_behaviour(raw)
        return Request(
            key=repr([(name, rounded[name]) for name in sorted(names & rounded.keys())]),
            varying=tuple(sorted((names & _SET_BY_SCHEDD) - rounded.keys())),
            cpus=max(as_integer(rounded["requestcpus"]), 1),
            memory=as_integer(rounded["requestmemory"]),
            assets=self._assets(rounded),
            limits=parse_limits(raw.get("concurrencylimits")),
            priority=as_integer(raw.get("jobprio")),
            schedd=as_integer(raw.get("schedd")) or None,
            size=size_bucket(self._rounding.stored("ImageSize", image)),
            raw_size=size_bucket(image),
            committed=as_integer(raw.get("committedtime")),
            checkpoints=as_integer(raw.get("numckpts")),
            rounded=self._under_rules(
                written, image_given=any(k.lower() == "imagesize" for k, *_ in attributes)
            ),
            written=written,
            matching_ad=rounded,
            definitions=definitions,
            behaviour=behaviour,
            has_policy=bool(behaviour.hold_code) or not OWN_POLICY.isdisjoint(raw),
            keep_claim=as_integer(raw.get("keepclaimidle")),
            deferral_prep=deferral_prep(written),
        )

    def _assets(self, ad: Ad) -> Assets:
        amounts = []
        for name in self._asset_requests:
            amount = max(math.ceil(as_number(ad.get(name))), 0)
            if name == "requestdisk":
                amount = math.ceil((amount or _DEFAULT_DISK_KIB) / _DISK_STEP_KIB) * _DISK_STEP_KIB
            amounts.append(amount)
        return tuple(amounts) if any(amounts) else ()

    def _under_rules(self, ad: Ad, image_given: bool) -> tuple[tuple[str, float, float], ...]:
        return tuple(
            (name, self._rounding.stored(name, value), value)
            for name, value in ad.items()
            if isinstance(value, int | float)
            and self._rounding.has_rule(name)
            and (image_given or name != "ImageSize")
        )

    def _significant_names(self, definitions: Definitions) -> frozenset[str]:
        names = self._fixed or self._significant
        if definitions:
            texts = [text for name in names & definitions.keys() for text in definitions[name]]
            names |= self._matching.inputs(*texts, job=definitions).names
        if not self._fixed:
            names -= self._removed
        # Whatever the config says, jobs of different sizes cannot stand for each other here.
        return names.union(
            ("requestcpus", "requestmemory", "concurrencylimits"), self._asset_requests
        )


def _with_gpu_constraint(job: Ad, constraint: str) -> Expression:
    """A slot's GPUs are alike, with its GPUs_ attributes. What those do not say is no obstacle."""
    properties = sorted(name for name in references(constraint) if name.lower() not in job)
    gpu = "; ".join(f"{name} = TARGET.GPUs_{name}" for name in properties)
    own = expression_text(job.get("requirements")) or "true"
    return Expression(f"({own}) && ([{gpu}; Suits = {constraint}].Suits ?: true)")


def deferral_prep(attributes: Mapping[str, Value]) -> int:
    """A deferred job is matched up to this long, and a SCHEDD_INTERVAL, before its time."""
    given = (value for name, value in attributes.items() if name.lower() == "deferralpreptime")
    return as_integer(next(given, _DEFERRAL_PREP_SECONDS))


def expression_text(value: Value) -> str | None:
    if isinstance(value, Expression):
        return value.text
    return None if value is None or value is True else str(value)


def _lowered(config: Config, knob: str) -> frozenset[str]:
    return frozenset(map(str.lower, config.items(knob, "SCHEDD")))
