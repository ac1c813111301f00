"""A machine, a slot, and what a startd knows of the claim on one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from caraway.condor.ads.ad import Ad

# Amounts of GPUs, disk and custom resources, in the order of `Slots.asset_names`. Empty for none.
Assets = tuple[float, ...]
# A job's concurrency limits: lower-case names, each with its weight.
Limits = tuple[tuple[str, float], ...]


@dataclass(eq=False, frozen=True, slots=True)
class SlotProfile:
    """The attributes that like slots share, and that never change."""

    ad: Ad
    asset_names: tuple[str, ...]
    has_rank: bool


class SlotClass(NamedTuple):
    """All that matching can know of a slot. For a partitionable one, what is left of it."""

    cpus: int
    memory: int
    assets: Assets
    partitionable: bool
    profile: SlotProfile


class Interruption(NamedTuple):
    """What a policy does to a job, with HTCondor's hold or vacate code. For `exit`, the job's."""

    outcome: Literal["requeue", "hold", "release", "remove", "exit"]
    reason: str = ""
    code: int = 0
    subcode: int = 0


class Tenant(Protocol):
    """The schedd's end of a claim. Times are seconds since the pool started."""

    began: float
    ends: float

    def job_ad(self, time: float) -> Ad: ...

    def was_submitted_with(self, attribute: str) -> bool: ...

    def slot_attributes(self, time: float) -> Ad:
        """What the startd publishes of the claim and its job."""

    def evict(self, why: Interruption) -> None: ...


@dataclass(eq=False, slots=True)
class Holder:
    """The slots that one submitter has claimed, through any schedd."""

    name: str
    slots: int = 0
    weight: float = 0.0


@dataclass(eq=False, slots=True)
class Machine:
    name: str
    number: int
    slots: list["Slot"] = field(default_factory=list)  # without the dynamic ones
    present: bool = False
    draining: bool = False

    def all_slots(self) -> list["Slot"]:
        return [slot for whole in self.slots for slot in (whole, *whole.children)]


class Slot:
    __slots__ = (
        *("ad", "carved", "changed", "children", "closing", "hidden", "holder", "kind", "limits"),
        *("machine", "matched", "number", "parent", "rank", "retirement_ends", "successor"),
        *("tenant", "weight", "whole"),
    )

    def __init__(
        self, machine: Machine, number: int, kind: SlotClass, parent: "Slot | None" = None
    ) -> None:
        self.machine = machine
        self.number = number
        self.kind = self.whole = kind
        self.parent = parent
        self.children: dict[Slot, None] = {}
        self.carved = 0
        self.weight = 0.0
        self.hidden = False  # from the negotiator, by NEGOTIATOR_SLOT_CONSTRAINT
        self.matched = False
        self.changed = 0.0
        self.ad: Ad | None = None
        # The holder stays until the startd has reported the release; the tenant goes at once.
        self.holder: Holder | None = None
        self.tenant: Tenant | None = None
        self.limits: Limits = ()
        self.rank = self.retirement_ends = 0.0
        self.closing: Interruption | None = None  # why the claim takes no further job
        self.successor: Successor | None = None

    @property
    def name(self) -> str:
        number = f"{self.parent.number}_{self.number}" if self.parent else self.number
        return f"slot{number}@{self.machine.name}"


class Successor(NamedTuple):
    """A preempting claim. `notify` is told whether it got the slot."""

    limits: Limits
    notify: Callable[[Slot, bool], None]
