"""What jobs ask for, and the autoclusters that jobs which ask alike share."""

from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import evaluate, references
from caraway.condor.config import Config
from caraway.twin.notes import Notes
from caraway.twin.schedd.rounding import Rounding
from caraway.twin.startd.slots import SlotClass
from caraway.twin.stats.job_stats import size_bucket

DEFAULT_MEMORY_MIB = 128
DEFAULT_IMAGE_KIB = 2500
_MAX_VERDICTS = 4096
_CHANGED_BY_CARVING = frozenset({"cpus", "memory", "partitionableslot"})
_ALWAYS_SIGNIFICANT = frozenset({"requirements", "rank", "concurrencylimits", "flockto"})

# What policy expressions commonly ask of a machine, answered for one that nobody sits at.
_IDLE_MACHINE: Ad = {
    "Arch": "X86_64",
    "OpSys": "LINUX",
    "Disk": 2**40,
    "HasFileTransfer": True,
    "State": "Unclaimed",
    "Activity": "Idle",
    "KeyboardIdle": 2**31,
    "ConsoleIdle": 2**31,
    "LoadAvg": 0.0,
    "CondorLoadAvg": 0.0,
}


class Autocluster:
    """Jobs that agree on every significant attribute. The first of them stands for all."""

    __slots__ = (
        "_ad",
        "_requirements",
        "_start",
        "_verdicts",
        "can_never_run",
        "cpus",
        "jobs",
        "key",
        "memory",
    )

    def __init__(self, request: "Request", start: str | None) -> None:
        self.key = request.key
        self.cpus = request.cpus
        self.memory = request.memory
        self.jobs = 0
        self.can_never_run = False  # no slot of the pool could ever take these jobs
        self._ad = request.matching_ad
        self._start = start
        self._requirements = request.requirements
        self._verdicts: dict[SlotClass, bool] = {}

    def fits(self, kind: SlotClass) -> bool:
        if self.cpus > kind.cpus or self.memory > kind.memory:
            return False
        if self._start is None and self._requirements is None:
            return True
        if kind not in self._verdicts:
            if len(self._verdicts) == _MAX_VERDICTS:
                self._verdicts.clear()
            self._verdicts[kind] = self._agree(_IDLE_MACHINE | kind.resources())
        return self._verdicts[kind]

    def may_fit_part_of(self, kind: SlotClass) -> bool:
        """Whether a slot that refuses these jobs while empty could take them once it is carved."""
        if not kind.partitionable or self.cpus > kind.cpus or self.memory > kind.memory:
            return False
        texts = [value.text for value in self._ad.values() if isinstance(value, Expression)]
        return any(_names_in(text) & _CHANGED_BY_CARVING for text in (self._start, *texts))

    def _agree(self, slot_ad: Ad) -> bool:
        return _holds(self._start, slot_ad, self._ad) and _holds(
            self._requirements, self._ad, slot_ad
        )


class Request(NamedTuple):
    """A submission's attributes, worked out once for all jobs that have the same."""

    key: Hashable
    cpus: int
    memory: int
    priority: int
    schedd: int | None
    requirements: str | None
    size: int  # histogram bucket of ImageSize as the job ad holds it
    raw_size: int
    committed: int  # CommittedTime and NumCkpts as submitted
    checkpoints: int
    rounded: tuple[tuple[str, float, float], ...]  # name, value in the job ad, true value
    written: Ad
    matching_ad: Ad


class Requests:
    """Turns submissions into requests, under the config's rounding and significant attributes."""

    def __init__(self, config: Config, rounding: Rounding, notes: Notes) -> None:
        self.rounding = rounding
        self.start = _start_expression(config, notes)
        self._removed = _lowered(config, "REMOVE_SIGNIFICANT_ATTRIBUTES")
        self._fixed = _lowered(config, "SIGNIFICANT_ATTRIBUTES")
        self._significant = (
            _ALWAYS_SIGNIFICANT
            | _lowered(config, "ADD_SIGNIFICANT_ATTRIBUTES")
            | _names_in(self.start)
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
        rounded = {name: self.rounding.rounded(name, value) for name, value in raw.items()}
        written = {spelling[name]: value for name, value in raw.items()}
        image = _number(raw["imagesize"])
        requirements = raw.get("requirements")
        return Request(
            key=self._key(rounded),
            cpus=max(_number(rounded["requestcpus"]), 1),
            memory=_number(rounded["requestmemory"]),
            priority=_number(raw.get("jobprio")),
            schedd=_number(raw.get("schedd")) or None,
            requirements=_as_expression(requirements),
            size=size_bucket(self.rounding.stored("ImageSize", image)),
            raw_size=size_bucket(image),
            committed=_number(raw.get("committedtime")),
            checkpoints=_number(raw.get("numckpts")),
            rounded=self._under_rules(
                written, image_given=any(k.lower() == "imagesize" for k, *_ in attributes)
            ),
            written=written,
            matching_ad=rounded,
        )

    def _under_rules(self, ad: Ad, image_given: bool) -> tuple[tuple[str, float, float], ...]:
        return tuple(
            (name, self.rounding.stored(name, value), value)
            for name, value in ad.items()
            if isinstance(value, int | float)
            and self.rounding.has_rule(name)
            and (image_given or name != "ImageSize")
        )

    def _key(self, ad: Ad) -> str:
        names = self._fixed or self._significant
        for name in names & ad.keys():
            value = ad[name]
            if isinstance(value, Expression):
                names = names | _names_in(value.text)
        if not self._fixed:
            names -= self._removed
        # Whatever the config says, jobs of different sizes cannot stand for each other here.
        names |= {"requestcpus", "requestmemory"}
        return repr([(name, ad[name]) for name in sorted(names & ad.keys())])


def _start_expression(config: Config, notes: Notes) -> str | None:
    start = config.text("START", "STARTD")
    if not start or start.lower() == "true":
        return None
    if config.is_set("DAEMON_LIST") and "startd" not in _lowered(config, "DAEMON_LIST"):
        notes.about_knob("START", "STARTD", "START is left out, as DAEMON_LIST runs no startd here")
        return None
    return start


def _lowered(config: Config, knob: str) -> frozenset[str]:
    return frozenset(map(str.lower, config.items(knob, "SCHEDD")))


def _names_in(expression: str | None) -> frozenset[str]:
    names = references(expression) if expression else ()
    return frozenset(map(str.lower, names))


def _as_expression(value: Value) -> str | None:
    if isinstance(value, Expression):
        return value.text
    return None if value is None or value is True else str(value)


def _holds(expression: str | None, my: Ad, target: Ad) -> bool:
    if expression is None:
        return True
    verdict = evaluate(expression, my, target)
    return isinstance(verdict, int | float) and bool(verdict)


def _number(value: Value) -> int:
    return int(value) if isinstance(value, int | float) and abs(value) < 2**63 else 0
