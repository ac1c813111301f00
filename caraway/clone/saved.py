"""The `[clone]` table of a scenario file."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from caraway.limits import MAX_CORES

_Count = Annotated[int, Meta(ge=1, le=MAX_CORES, description=f"1 to {MAX_CORES:,}")]
_Whole = Annotated[int, Meta(ge=0, le=2**53, description="a whole number, 0 or more")]
_Time = Annotated[int, Meta(ge=0, le=2**33, description="epoch seconds")]
_Amount = Annotated[float, Meta(ge=0, le=1e100, description="a number, 0 or more")]
_Seconds = Annotated[float, Meta(ge=0, description="seconds after the start")]


class SavedSlots(Struct, forbid_unknown_fields=True, omit_defaults=True):
    cpus: _Count
    memory: _Whole
    count: _Count = 1
    partitionable: bool = False
    type: _Whole = 0
    # Both are lines of `Name = value`.
    resources: str = ""
    attributes: str = ""


class SavedMachines(Struct, forbid_unknown_fields=True, omit_defaults=True):
    names: Annotated[tuple[str, ...], Meta(min_length=1, description="one or more names")]
    slots: Annotated[tuple[SavedSlots, ...], Meta(min_length=1, description="one or more tables")]
    arrives: _Seconds = 0
    leaves: _Seconds | None = None


class SavedSubmitter(Struct, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    real_priority: _Amount = 0.5
    factor: _Amount = 0
    floor: _Whole = 0
    ceiling: Annotated[int, Meta(ge=-1, le=2**53, description="-1 or more")] = -1
    # Its order among equals, in place of the name that fixed it.
    places: tuple[tuple[_Whole, ...], ...] = ()


class SavedWorkflow(Struct, forbid_unknown_fields=True, omit_defaults=True):
    type: Literal["dag", "factory"]
    max_idle: _Whole = 0
    max_jobs: _Whole = 0
    age: _Time = 0


class SavedClone(Struct, forbid_unknown_fields=True, omit_defaults=True):
    start: _Time
    period: Annotated[tuple[_Time, ...], Meta(min_length=2, max_length=2, description="two times")]
    # A CSV, in which `request` is a place in `requests`. Each of those is lines of `Name = value`.
    jobs: str
    machines: Annotated[
        tuple[SavedMachines, ...], Meta(min_length=1, description="one or more tables")
    ]
    requests: tuple[str, ...] = ()
    drains: bool = False
    submitters: tuple[SavedSubmitter, ...] = ()
    # Likewise, `workflow` and `parents` are places in these. Each of the latter is names of nodes.
    workflows: tuple[SavedWorkflow, ...] = ()
    parents: tuple[str, ...] = ()
