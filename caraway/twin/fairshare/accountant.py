"""The accountant: usage, and the priorities that follow from it."""

from collections.abc import Iterable
from dataclasses import dataclass

from caraway.condor.config import Config
from caraway.twin.fairshare.groups import Group, GroupTree
from caraway.twin.startd.slot import Holder

BEST_PRIORITY = 0.5
_MAX_FACTOR = 1e100  # so that no quotient of priorities overflows
_VERSIONS = ("7.6.3", "7.6.4", "25.7.2")


@dataclass(eq=False, slots=True)
class Record:
    name: str
    group: Group
    is_group: bool = False
    factor: float | None = None
    real_priority: float = BEST_PRIORITY
    slots: int = 0
    weight: float = 0.0
    subtree_weight: float = 0.0
    # Corrections for slots that were matched after the last update, so not held throughout.
    uncharged: float = 0.0
    weighted_uncharged: float = 0.0
    usage: float = 0.0
    weighted_usage: float = 0.0
    first_used: int = 0
    last_used: int = 0
    ever_matched: bool = False
    share: float = 0.0
    limit: float = 0.0
    floor: int = 0
    ceiling: int = -1


class Accountant:
    def __init__(self, config: Config, tree: GroupTree, now: int) -> None:
        self._tree = tree
        self._half_life = config.real("PRIORITY_HALFLIFE", "NEGOTIATOR")
        self._default_factor = config.real("DEFAULT_PRIO_FACTOR", "NEGOTIATOR")
        self._nice_factor = config.real("NICE_USER_PRIO_FACTOR", "NEGOTIATOR")
        self._remote_factor = config.real("REMOTE_PRIO_FACTOR", "NEGOTIATOR")
        self._local_domain = config.text("ACCOUNTANT_LOCAL_DOMAIN", "NEGOTIATOR")
        self._version = config.text("SIM_ACCOUNTANT_VERSION") or _VERSIONS[-1]
        if self._version not in _VERSIONS:
            raise config.refusal("SIM_ACCOUNTANT_VERSION", "", ", ".join(_VERSIONS))
        self.deletes_records = self._version != _VERSIONS[-1]
        self.last_update = now
        self.groups = {group: Record(group.name, group, is_group=True) for group in tree.groups}
        self.submitters: dict[str, Record] = {}

    def record(self, name: str) -> Record:
        if name not in self.submitters:
            self.submitters[name] = Record(name, self._tree.group_of(name))
        return self.submitters[name]

    def set_factor(self, name: str, factor: float) -> None:
        self.record(name).factor = _storable(factor)

    def priority(self, record: Record) -> float:
        """The effective priority. The first lookup stores the factor that it finds."""
        if record.factor is None:
            record.factor = _storable(self.configured_factor(record))
        return record.real_priority * record.factor

    def update(self, now: int) -> None:
        elapsed = now - self.last_update
        if not elapsed:
            return
        self.last_update = now
        decay = 0.5 ** (elapsed / self._half_life)
        for records in (self.groups.values(), self.submitters.values()):
            for record in records:
                record.share = record.limit = 0.0
                if record.slots or record.subtree_weight:
                    _charge_period(record, now, elapsed, decay)
                elif record.real_priority > BEST_PRIORITY:
                    record.real_priority = _stored(record.real_priority * decay)
        if self.deletes_records and decay < 1:
            self._delete_unused()

    def reconcile(self, holders: Iterable[Holder]) -> None:
        """From now on, charge for exactly the claims that the slot ads show."""
        for record in self.groups.values():
            record.slots = 0
            record.weight = record.subtree_weight = 0.0
        for record in self.submitters.values():
            record.slots = 0
            record.weight = 0.0
        for holder in holders:
            if holder.slots:
                self.charge(self.record(holder.name), holder.slots, holder.weight, 0)

    def charge(self, record: Record, slots: int, weight: float, seconds_since_update: int) -> None:
        for charged in (record, self.groups[record.group]):
            charged.ever_matched = True
            charged.slots += slots
            charged.weight += weight
            charged.uncharged -= slots * seconds_since_update
            charged.weighted_uncharged -= weight * seconds_since_update
        for group in record.group.lineage():
            self.groups[group].subtree_weight += weight

    def configured_factor(self, record: Record) -> float:
        if record.name.startswith("nice-user"):
            return self._nice_factor
        if record.group.factor:
            return record.group.factor
        domain = record.name.partition("@")[2]
        is_remote = self._local_domain and domain != self._local_domain
        return self._remote_factor if is_remote else self._default_factor

    def _delete_unused(self) -> None:
        """Old releases let an unused record decay below the best priority, and then dropped it.

        7.6.3 spared a record only if its factor differed from the default; 7.6.4 spares any that
        has a factor at all.
        """
        disposable = (None, self._default_factor) if self._version == "7.6.3" else (None,)
        self.submitters = {
            name: record
            for name, record in self.submitters.items()
            if record.slots or record.usage or record.factor not in disposable
        }


def _storable(factor: float) -> float:
    return min(max(factor, 1.0), _MAX_FACTOR)


def _stored(real_priority: float) -> float:
    """HTCondor's accountant writes six decimals, and the last of them can decide a slot."""
    return round(real_priority * 1e6) / 1e6 if real_priority > BEST_PRIORITY else BEST_PRIORITY


def _charge_period(record: Record, now: int, elapsed: int, decay: float) -> None:
    slot_seconds = record.slots * elapsed + record.uncharged
    weight_seconds = record.weight * elapsed + record.weighted_uncharged
    record.uncharged = record.weighted_uncharged = 0.0
    held = record.subtree_weight or weight_seconds / elapsed
    record.real_priority = _stored(record.real_priority * decay + held * (1 - decay))
    record.usage += slot_seconds
    record.weighted_usage += weight_seconds
    if slot_seconds > 0:
        record.first_used = record.first_used or now
        record.last_used = now
