"""Slots as the rows of a table, so that slots which agree on some attributes are judged as one.

A set of rows is an integer with a bit for each row, which is small and quick to combine.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad.values import ABSENT, ClassAd
from caraway.model.machines.attributes import CLAIM_ATTRIBUTES, names_in
from caraway.model.machines.slots import amount, parent_slots
from caraway.model.snapshots import MachineSnapshot

Rows = int
Codes = NDArray[np.intp]

_MOST_NESTING = 20
_TOTAL = "totalslot"


class Column(NamedTuple):
    """`values[codes[row]]` is a row's value, or ABSENT."""

    values: list[Any]
    # Rows have one code if their values agree, and those of all attributes that these name.
    codes: Codes
    # The expressions met on the way.
    expressions: frozenset[str]


class Partition(NamedTuple):
    codes: Codes
    # A row for each code.
    examples: Codes


class _Block:
    """The rows of one class of machines."""

    def __init__(self, shared: Ad, slots: list[Ad]) -> None:
        self.shared, self.slots = shared, slots
        self.own_names = {name.lower(): name for name in set().union(*slots)}
        self.shared_names = {name.lower(): name for name in shared}

    def value(self, slot: Ad, key: str) -> Any:
        found = slot.get(self.own_names.get(key, ""), ABSENT)
        return self.shared.get(self.shared_names.get(key, ""), ABSENT) if found is ABSENT else found

    def varies(self, key: str, seen: set[str]) -> bool:
        seen.add(key)
        named = names_in(self.value({}, key)) - seen
        return key in self.own_names or any(self.varies(name, seen) for name in named)


class _RowAd(ClassAd):
    __slots__ = ("_block",)

    def __init__(self, block: _Block, slot: Ad) -> None:
        self._block, self.attributes = block, slot

    def __missing__(self, key: str) -> Any:
        return self._block.value(self.attributes, key)  # type: ignore[arg-type]


class SlotTable:
    def __init__(self, classes: Iterable[tuple[Ad, list[Ad]]]) -> None:
        self._blocks = [_Block(shared, slots) for shared, slots in classes if slots]
        self._rows = [(block, slot) for block in self._blocks for slot in block.slots]
        self.size = len(self._rows)
        self.all: Rows = (1 << self.size) - 1
        self._columns: dict[str, Column] = {}
        self._numbers: dict[str, NDArray[np.float64]] = {}
        self._partitions: dict[frozenset[str], Partition] = {}

    @classmethod
    def when_empty(cls, machines: MachineSnapshot) -> Self:
        """Every static and partitionable slot, as it would be with no job on it."""
        return cls((c.ad, _emptied(c.ad, parent_slots(c))) for c in machines.classes)

    @classmethod
    def free_now(cls, machines: MachineSnapshot) -> Self:
        return cls(
            (shared, [slot for slot in slots if _is_free(shared, slot)])
            for shared, slots in machines.classes
        )

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The attributes that any row has, by their lower-case names."""
        return {
            key: name
            for block in self._blocks
            for names in (block.shared_names, block.own_names)
            for key, name in names.items()
        }

    def ad(self, row: int) -> ClassAd:
        return _RowAd(*self._rows[row])

    def column(self, key: str, deep: bool = True) -> Column:
        """Without `deep`, rows with the same text have one code whatever it names."""
        label = key if deep else f"{key} "
        if label not in self._columns:
            self._columns[label] = self._build_column(key, 0 if deep else _MOST_NESTING)
        return self._columns[label]

    def numbers(self, key: str) -> NDArray[np.float64]:
        """NaN where a row has no number."""
        if key not in self._numbers:
            values, codes, _ = self.column(key)
            distinct = [value if isinstance(value, int | float) else np.nan for value in values]
            self._numbers[key] = np.array(distinct, np.float64)[codes]
        return self._numbers[key]

    def partition(self, keys: frozenset[str]) -> Partition:
        """Sorts the rows by their values of these attributes."""
        if keys not in self._partitions:
            codes, examples = np.zeros(self.size, np.intp), np.zeros(min(self.size, 1), np.intp)
            for key in keys:
                column = self.column(key)
                if len(column.values) > 1:
                    pairs = codes * len(column.values) + column.codes
                    _, examples, codes = np.unique(pairs, return_index=True, return_inverse=True)
            self._partitions[keys] = Partition(codes, examples)
        return self._partitions[keys]

    def flags(self, rows: Rows) -> NDArray[np.bool_]:
        packed = np.frombuffer(rows.to_bytes((self.size + 7) // 8, "little"), np.uint8)
        return np.unpackbits(packed, count=self.size, bitorder="little").view(np.bool_)

    def _build_column(self, key: str, depth: int) -> Column:
        found: dict[Hashable, int] = {}
        expressions: set[str] = set()
        codes: list[int] = []

        def signature(block: _Block, slot: Ad, key: str, within: tuple[str, ...]) -> Hashable:
            value = block.value(slot, key)
            if type(value) is not Expression:
                return value
            expressions.add(value.text)
            named = sorted(names_in(value)) if depth + len(within) < _MOST_NESTING else ()
            within = (*within, key)
            return value, *(signature(block, slot, n, within) for n in named if n not in within)

        for block in self._blocks:
            if key in block.own_names or (not depth and block.varies(key, set())):
                signatures = (signature(block, slot, key, ()) for slot in block.slots)
                codes += [found.setdefault(each, len(found)) for each in signatures]
            else:
                code = found.setdefault(signature(block, {}, key, ()), len(found))
                codes += [code] * len(block.slots)
        values = [each[0] if isinstance(each, tuple) else each for each in found]
        return Column(values, np.array(codes, np.intp), frozenset(expressions))


def rows_where(flags: NDArray[np.bool_]) -> Rows:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _is_free(shared: Ad, slot: Ad) -> bool:
    """A slot that drains, or that its owner has, says so in its State or its Requirements."""
    return (
        str(slot.get("State")).lower() in ("unclaimed", "backfill")
        and slot["SlotType"] != "Dynamic"
        and slot.get("Offline") is not True
        and slot.get("Cpus") != 0
        and slot.get("Requirements", shared.get("Requirements")) is not False
    )


def _emptied(shared: Ad, slots: Sequence[Ad]) -> list[Ad]:
    names = {name.lower(): name for name in set(shared).union(*slots)}
    totals = {
        names.get(key.removeprefix(_TOTAL), name[len(_TOTAL) :]): name
        for key, name in names.items()
        if key.startswith(_TOTAL) and key != "totalslots"
    }
    claims = [name for name in CLAIM_ATTRIBUTES if name.lower() in names]
    emptied = []
    for slot in slots:
        empty: dict[str, Value] = slot | {"State": "Unclaimed", "Activity": "Idle"}
        for name in claims:
            empty.pop(name, None)
        if slot["SlotType"] == "Partitionable":
            for resource, total in totals.items():
                if (whole := amount(slot if total in slot else shared, total)) is not None:
                    empty[resource] = int(whole) if whole % 1 == 0 else whole
            if gpus := re.findall(r"[^,\s]+", str(slot.get("AssignedGPUs", ""))):
                listed = ",".join("GPUs_" + re.sub(r"\W", "_", gpu) for gpu in gpus)
                empty["AvailableGPUs"] = Expression(f"{{ {listed} }}")
        emptied.append(empty)
    return emptied
