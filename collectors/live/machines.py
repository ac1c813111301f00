"""Snapshots of a live pool's machines, from the slots' poll and the whole ads of a few of them."""

from collections.abc import Callable

from caraway.condor.ads.ad import Ad, Value
from caraway.ingest.machines import (
    SlotSplitter,
    SnapshotPace,
    SplitSlot,
    machine_snapshot,
    own_attributes,
)
from caraway.model.machines.limits import caps_of, limits_in_use
from caraway.model.machines.slots import parent_name
from caraway.model.records import Batch
from collectors.live.query import AdQuery, QueryError, QueryProcess
from collectors.live.questions import description_query, slot_query

MAX_SLOT_QUERY_SECONDS = 120.0
# With more static slots than this, a machine's first of each type describes the others.
MAX_STATIC_SLOTS_DESCRIBED = 2000
# How long a poll waits for a query of slots, before it leaves the reply to the next poll.
SLOT_WAIT_SECONDS = 1.0


class MachinePoll:
    """Borrows the process of the slots' poll, from `begin` until `finish` says that it is free."""

    def __init__(self, process: QueryProcess, knob: Callable[[str], Value]) -> None:
        """`knob` reads the negotiator's config."""
        self.problem = ""
        self._process = process
        self._knob = knob
        self._pace = SnapshotPace()
        self._has_use = self._asked = False
        self._time = 0
        self._slots: list[Ad] = []
        self._descriptions: dict[Value, Ad] = {}

    def slot_query(self, collector: str, now: float) -> AdQuery:
        """The poll's query, which is wider when a snapshot may follow."""
        self._has_use = self._pace.may_be_due(now)
        return slot_query(collector, self._has_use)

    def begin(self, collector: str, ads: list[Ad], now: float, time: int) -> None:
        """Starts a snapshot, if one is due, from the reply to `slot_query`."""
        if not (self._has_use and self._pace.is_due(now, ads)):
            return
        self._pace.note_taken(now, ads)
        self._time, self._slots = time, list(map(own_attributes, ads))
        query = description_query(collector, _telling_ids(self._slots))
        self._process.start(query, MAX_SLOT_QUERY_SECONDS)
        self._asked = True

    def finish(self, batch: Batch) -> bool:
        """Adds the snapshot once its reply is in. False while that is awaited."""
        if not self._asked:
            return True
        if not self._process.is_done(SLOT_WAIT_SECONDS):
            return False
        own_ads, self._slots, self._asked = self._slots, [], False
        try:
            slots = _with_descriptions(own_ads, self._process.reply())
        except QueryError as error:
            self.problem = f"no description of the machines: the collector {error}"
            return True
        caps = caps_of(limits_in_use(own_ads), self._knob)
        batch.machines.append(machine_snapshot(self._time, slots, caps))
        self.problem = ""
        self._descriptions = {
            own["Name"]: description
            for own, description, _ in slots
            if own["SlotType"] != "Dynamic"
        }
        return True

    def described(self, ads: list[Ad]) -> list[Ad]:
        """A poll's slots, the free ones with what their Start may name, from the last snapshot."""
        return [
            self._descriptions.get(ad.get("Name"), {}) | ad
            if ad.get("State") == "Unclaimed"
            else ad
            for ad in ads
        ]


def _telling_ids(slots: list[Ad]) -> set[int] | None:
    """The slot numbers that include a slot of each type on each machine. None is all of them."""
    if sum(slot["SlotType"] == "Static" for slot in slots) <= MAX_STATIC_SLOTS_DESCRIBED:
        return None
    first: dict[object, int] = {}
    for slot in slots:
        if slot["SlotType"] != "Dynamic" and type(number := slot.get("SlotID")) is int:
            key = _slot_type(slot) if slot["SlotType"] == "Static" else slot["Name"]
            first[key] = min(number, first.get(key, number))
    return set(first.values())


def _slot_type(slot: Ad) -> tuple[str, Value]:
    return str(slot["Name"]).partition("@")[2], slot.get("SlotTypeID")


def _with_descriptions(slots: list[Ad], described: list[Ad]) -> list[SplitSlot]:
    """Leaves out a slot that has left the pool between the two queries."""
    by_name = {slot.own["Name"]: slot for slot in map(SlotSplitter().split, described)}
    by_type = {_slot_type(slot.own): slot for slot in by_name.values()}
    joined = []
    for own in slots:
        found = by_name.get(parent_name(own) if own["SlotType"] == "Dynamic" else own["Name"])
        if found := found or by_type.get(_slot_type(own)):
            joined.append(found._replace(own=own))
    return joined
