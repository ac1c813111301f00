"""Slots as the rows of a table, so that slots which agree on some attributes are judged as one.

A set of rows is an integer with a bit for each row, which is small and quick to combine.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import examine
from caraway.condor.classad.values import ABSENT, ClassAd, Scope
from caraway.model.machines.attributes import CLAIM_ATTRIBUTES, names_in
from caraway.model.machines.slots import amount, machine_name, parent_slots
from caraway.model.snapshots import MachineSnapshot

Rows = int
Codes = NDArray[np.intp]

TEXT, INTEGER, REAL, OTHER = range(4)

_KINDS = {str: TEXT, int: INTEGER, float: REAL}
_MOST_NESTING = 20
_TOTAL = "totalslot"


class Column(NamedTuple):
    """`values[codes[row]]` is a row's value, or ABSENT."""

    values: list[Any]
    # Rows have one code if their values agree, and those of all attributes that these name.
    codes: Codes
    # The expressions met on the way.
    expressions: frozenset[str]


class SortedValues(NamedTuple):
    """Of a column's distinct values. Each array has an item for each code."""

    # The codes of each text, in lower case.
    texts: dict[str, list[int]]
    numbers: NDArray[np.float64]
    kinds: Codes


class Partition(NamedTuple):
    codes: Codes
    # A row for each code.
    examples: Codes


class _Block:
    """The rows of one class of machines."""

    def __init__(self, shared: Ad, slots: list[Ad]) -> None:
        self.shared, self.slots = shared, slots
        self.own_names = _by_lower(frozenset().union(*slots))
        self.shared_names = _by_lower(frozenset(shared))

    def value(self, slot: Ad, key: str) -> Any:
        found = slot.get(self.own_names.get(key, ""), ABSENT)
        return self.shared.get(self.shared_names.get(key, ""), ABSENT) if found is ABSENT else found

    def values(self, key: str) -> list[Any]:
        """Each row's, or just one if they share it."""
        shared = self.shared.get(self.shared_names.get(key, ""), ABSENT)
        name = self.own_names.get(key)
        return [slot.get(name, shared) for slot in self.slots] if name else [shared]

    def signatures(self, key: str, expressions: set[str]) -> list[Any]:
        """The same, with an expression followed by all that it names. Notes those it meets."""
        values = self.values(key)
        if Expression not in map(type, values):
            return values

        def signature(slot: Ad, key: str, within: tuple[str, ...]) -> Hashable:
            value: Hashable = self.value(slot, key)
            if type(value) is not Expression:
                return value
            expressions.add(value.text)
            within = (*within, key)
            named = sorted(names_in(value)) if len(within) < _MOST_NESTING else ()
            return value, *(signature(slot, name, within) for name in named if name not in within)

        return [signature(slot, key, ()) for slot in (self.slots if self._varies(key) else [{}])]

    def _varies(self, key: str) -> bool:
        named, pending = {key}, [key]
        while pending:
            new = names_in(self.value({}, pending.pop())) - named
            named |= new
            pending += new
        return not named.isdisjoint(self.own_names)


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
        self._sizes = np.array([len(block.slots) for block in self._blocks], np.intp)
        self._own_names = frozenset().union(*_distinct(each.own_names for each in self._blocks))
        self.size = len(self._rows)
        self.all: Rows = (1 << self.size) - 1
        self._columns: dict[tuple[str, bool], Column] = {}
        self._numbers: dict[str, NDArray[np.float64]] = {}
        self._ladders: dict[str, list[float]] = {}
        self._steps: dict[tuple[str, int], Rows] = {}
        self._sorted: dict[str, SortedValues] = {}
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
        both = (names for block in self._blocks for names in (block.shared_names, block.own_names))
        return {key: name for names in _distinct(both) for key, name in names.items()}

    @cached_property
    def names(self) -> list[str]:
        return [str(slot["Name"]) for _, slot in self._rows]

    @cached_property
    def divisible(self) -> Rows:
        types = [slot["SlotType"] == "Partitionable" for _, slot in self._rows]
        return rows_where(np.array(types, np.bool_))

    @cached_property
    def gpus(self) -> list[ClassAd]:
        """The properties of each kind of GPU that any row has available."""
        kinds: dict[object, ClassAd] = {}
        for row in np.flatnonzero(self.numbers("gpus") > 0).tolist():
            listed = examine("AvailableGPUs", self.ad(row)).value
            for gpu in listed if isinstance(listed, tuple) else ():
                if isinstance(gpu, Scope):
                    kinds.setdefault(gpu.text, gpu.ad)
        return list(kinds.values())

    def names_of(self, rows: Rows) -> list[str]:
        return [self.names[row] for row in np.flatnonzero(self.flags(rows))]

    def machines_of(self, rows: Rows) -> list[str]:
        slots = (self._rows[row][1] for row in np.flatnonzero(self.flags(rows)))
        return sorted(set(map(machine_name, slots)))

    def ad(self, row: int, changes: Ad | None = None) -> ClassAd:
        """`changes` are by lower-case name."""
        ad = _RowAd(*self._rows[row])
        ad.update(changes or {})
        return ad

    def column(self, key: str, deep: bool = True) -> Column:
        """Without `deep`, rows with the same text have one code whatever it names."""
        if (key, deep) not in self._columns:
            self._columns[key, deep] = self._build_column(key, deep)
        return self._columns[key, deep]

    def numbers(self, key: str) -> NDArray[np.float64]:
        """NaN where a row has no number."""
        if key not in self._numbers:
            values, codes, _ = self.column(key)
            distinct = [value if isinstance(value, int | float) else np.nan for value in values]
            self._numbers[key] = np.array(distinct, np.float64)[codes]
        return self._numbers[key]

    def at_least(self, key: str, amount: float) -> Rows | None:
        """The rows that have so much. None unless every row has a number."""
        if key not in self._ladders:
            numbers = self.numbers(key)
            self._ladders[key] = [] if np.isnan(numbers).any() else sorted(set(numbers.tolist()))
        if not (ladder := self._ladders[key]):
            return None
        # All amounts between two that the slots have are alike.
        if (step := (key, bisect_left(ladder, amount))) not in self._steps:
            self._steps[step] = rows_where(self.numbers(key) >= amount)
        return self._steps[step]

    def sorted_values(self, key: str) -> SortedValues:
        if key not in self._sorted:
            values, texts = self.column(key).values, defaultdict(list)
            for code, value in enumerate(values):
                if type(value) is str:
                    texts[value.lower()].append(code)
            kinds = np.array([_KINDS.get(type(value), OTHER) for value in values], np.intp)
            numbers = np.array([v if type(v) in (int, float) else 0 for v in values], np.float64)
            kinds[np.isnan(numbers)] = OTHER
            self._sorted[key] = SortedValues(texts, numbers, kinds)
        return self._sorted[key]

    def partition(self, keys: frozenset[str]) -> Partition:
        """Sorts the rows by their values of these attributes."""
        if keys not in self._partitions:
            codes, examples = np.zeros(self.size, np.intp), np.zeros(min(self.size, 1), np.intp)
            for key in keys:
                column = self.column(key)
                if len(column.values) > 1 and len(examples) == 1:
                    # A column numbers its values as they first appear.
                    codes, highest = column.codes, np.maximum.accumulate(column.codes)
                    examples = np.searchsorted(highest, np.arange(len(column.values)))
                elif len(column.values) > 1:
                    pairs = codes * len(column.values) + column.codes
                    _, examples, codes = np.unique(pairs, return_index=True, return_inverse=True)
            self._partitions[keys] = Partition(codes, examples)
        return self._partitions[keys]

    def flags(self, rows: Rows) -> NDArray[np.bool_]:
        packed = np.frombuffer(rows.to_bytes((self.size + 7) // 8, "little"), np.uint8)
        return np.unpackbits(packed, count=self.size, bitorder="little").view(np.bool_)

    def _build_column(self, key: str, deep: bool) -> Column:
        expressions: set[str] = set()
        shared = [
            block.shared.get(block.shared_names.get(key, ""), ABSENT) for block in self._blocks
        ]
        signatures: list[Hashable] = shared
        repeats = self._sizes
        if key in self._own_names or (deep and Expression in map(type, shared)):
            parts = [
                b.signatures(key, expressions) if deep else b.values(key) for b in self._blocks
            ]
            signatures, lengths = list(chain(*parts)), np.fromiter(map(len, parts), np.intp)
            repeats = (self._sizes // lengths).repeat(lengths)
        code_of = {each: code for code, each in enumerate(dict.fromkeys(signatures))}
        codes = np.fromiter(map(code_of.__getitem__, signatures), np.intp, len(signatures))
        values = [each[0] if type(each) is tuple else each for each in code_of]
        return Column(values, codes.repeat(repeats), frozenset(expressions))


def rows_where(flags: NDArray[np.bool_]) -> Rows:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _distinct(spellings: Iterable[dict[str, str]]) -> Iterable[dict[str, str]]:
    """Most classes have the same names, and so share one result of `_by_lower`."""
    return {id(each): each for each in spellings}.values()


@lru_cache(maxsize=1024)
def _by_lower(names: frozenset[str]) -> dict[str, str]:
    return {name.lower(): name for name in sorted(names)}


@lru_cache(maxsize=1024)
def _totals(names: frozenset[str]) -> dict[str, str]:
    """For each resource, such as Cpus, the attribute that has a partitionable slot's whole."""
    spellings = _by_lower(names)
    return {
        spellings.get(key.removeprefix(_TOTAL), name[len(_TOTAL) :]): name
        for key, name in spellings.items()
        if key.startswith(_TOTAL) and key != "totalslots"
    }


def _is_free(shared: Ad, slot: Ad) -> bool:
    """A slot that drains, or that its owner has, says so in its State or its Requirements."""
    return (
        slot["SlotType"] != "Dynamic"
        and str(slot.get("State")).lower() in ("unclaimed", "backfill")
        and slot.get("Offline") is not True
        and slot.get("Absent", shared.get("Absent")) is not True
        and slot.get("Cpus") != 0
        and slot.get("Requirements", shared.get("Requirements")) is not False
    )


def _emptied(shared: Ad, slots: Sequence[Ad]) -> list[Ad]:
    names = frozenset(shared).union(*slots)
    totals, claims = _totals(names), names.intersection(CLAIM_ATTRIBUTES)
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
