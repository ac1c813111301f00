"""The claimed slots that a request may take: by the machine's RANK, or by user priority."""

from collections import defaultdict
from collections.abc import Hashable
from difflib import get_close_matches
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.classad import ClassAd, evaluate
from caraway.twin.environment import Environment
from caraway.twin.expressions import as_number, inputs_of, is_true
from caraway.twin.fairshare.accountant import Accountant, Record
from caraway.twin.negotiator.ranks import LOWEST, Ranks
from caraway.twin.protocol import ResourceRequest
from caraway.twin.startd.policy import constant_or_expression
from caraway.twin.startd.slot import Slot
from caraway.twin.startd.slot_ads import slot_ad
from caraway.twin.startd.slots import REPORT_DELAY, Slots

# Where the ranks tie, the least disruptive match wins.
BY_PRIORITY, BY_RANK, NO_PREEMPTION = range(3)
# What the slots of one class and holder have in common, besides their profile.
_SHARED = frozenset(
    """cpus memory state activity currentrank slotweight remoteuser remoteowner accountinggroup
    remoteuserprio remoteuserresourcesinuse remotegroup remotegroupquota remotegroupresourcesinuse
    submitteruserprio submittorprio submitteruserresourcesinuse submittergroup submittergroupquota
    submittergroupresourcesinuse submitternegotiatinggroup submitterautoregroup null
    """.split()  # noqa: SIM905
)


class Victim(NamedTuple):
    # The three ranks, the kind of preemption, and PREEMPTION_RANK.
    order: tuple[float, ...]
    slot: Slot

    @property
    def by_rank(self) -> bool:
        return self.order[3] == BY_RANK


class Preemption:
    def __init__(
        self, env: Environment, slots: Slots, accountant: Accountant, ranks: Ranks, retire: bool
    ) -> None:
        config = env.config
        self._clock, self._slots, self._accountant, self._ranks = (
            env.clock,
            slots,
            accountant,
            ranks,
        )
        considered = config.boolean("NEGOTIATOR_CONSIDER_PREEMPTION", "NEGOTIATOR")
        early = config.boolean("NEGOTIATOR_CONSIDER_EARLY_PREEMPTION", "NEGOTIATOR")
        self.trims = considered and retire and not early
        self._update_interval = config.integer("UPDATE_INTERVAL", "STARTD")
        # An empty PREEMPTION_REQUIREMENTS allows it.
        self._requirements = config.text("PREEMPTION_REQUIREMENTS", "NEGOTIATOR") or "true"
        self._rank = config.text("PREEMPTION_RANK", "NEGOTIATOR") or "undefined"
        allowed = constant_or_expression(self._requirements)
        self._by_priority = isinstance(allowed, Expression) or is_true(allowed)
        by_rank = any(isinstance(rank, Expression) for rank in slots.fleet.values_of("Rank"))
        self._considered, self._configured = considered, self._by_priority or by_rank
        self.possible = False  # as of the latest cycle
        names = inputs_of([self._requirements], slots.fleet.definitions).names
        self._slot_by_slot = not names <= _SHARED
        for name in sorted(names - _SHARED):
            if meant := get_close_matches(name, _SHARED, 1, cutoff=0.92):
                text = f"PREEMPTION_REQUIREMENTS reads {name}; did you mean {meant[0]}?"
                env.notes.about_knob("PREEMPTION_REQUIREMENTS", "NEGOTIATOR", text)
        self._groups: list[list[Slot]] | None = None
        self._gains: dict[object, list[tuple[list[Slot], float]]] = {}
        self._ads: dict[Slot, Ad] = {}
        self._taken: set[Slot] = set()

    def start_cycle(self) -> int:
        """Returns how many slots are left out, because their jobs have retirement time left."""
        self.possible = self._considered and (self._configured or self._slots.any_ranked_below_zero)
        self._groups = None
        self._gains.clear()
        self._ads.clear()
        self._taken.clear()
        return sum(map(self._is_protected, self._slots.running())) if self.trims else 0

    def victims(
        self, request: ResourceRequest, submitter: str, asker: Ad, rank_only: bool
    ) -> list[Victim]:
        """The best comes last. `asker` is what the negotiator adds to the request's ad."""
        by_rank = request.machine_rank or self._slots.any_ranked_below_zero
        if not by_rank and (rank_only or not self._by_priority):
            return []
        if not (candidates := self._ranked_no_lower(request)):
            return []
        job, found = ClassAd({**request.ad.attributes, **asker}), []
        for group, gain in candidates:
            first = group[0]
            assert first.holder is not None
            by_priority = self._by_priority and not rank_only and first.holder.name != submitter
            if not (gain or by_priority) or not request.fits(first.kind):
                continue
            slots = [slot for slot in group if slot not in self._taken]
            if not gain and self._slot_by_slot:
                slots = [slot for slot in slots if self._allows(slot, job)]
            elif not gain and not self._allows(first, job):
                continue
            why = BY_RANK if gain else BY_PRIORITY
            found += [Victim(self._order(slot, job, why), slot) for slot in reversed(slots)]
        return sorted(found, key=lambda victim: victim.order)

    def take(self, slot: Slot, seconds_into_cycle: int) -> None:
        """The holder is no longer charged, unless the next cycle finds the job still retiring."""
        assert slot.holder is not None
        self._taken.add(slot)
        record = self._accountant.record(slot.holder.name)
        self._accountant.charge(record, -1, -slot.weight, seconds_into_cycle)

    def standing(self, prefix: str, record: Record, more_weight: float = 0.0) -> Ad:
        """A submitter's priority and usage, as the Remote or the Submitter attributes."""
        ad: Ad = {
            f"{prefix}UserPrio": self._accountant.priority(record),
            f"{prefix}UserResourcesInUse": record.weight + more_weight,
        }
        groups = self._accountant.groups
        if len(groups) > 1:
            ad[f"{prefix}Group"] = record.group.name
            ad[f"{prefix}GroupQuota"] = record.group.quota
            ad[f"{prefix}GroupResourcesInUse"] = groups[record.group].weight + more_weight
        return ad

    def _ranked_no_lower(self, request: ResourceRequest) -> list[tuple[list[Slot], float]]:
        """Each with the rank that its machine gains. Requests that machines rank alike share it."""
        if (key := request.machine_rank) not in self._gains:
            gains = ((own, request.ranked_by(own[0].kind) - own[0].rank) for own in self._grouped())
            self._gains[key] = [
                (own, gain) for own, gain in gains if gain > 0 or (gain == 0 and self._by_priority)
            ]
        return self._gains[key]

    def _grouped(self) -> list[list[Slot]]:
        if self._groups is None:
            groups: defaultdict[Hashable, list[Slot]] = defaultdict(list)
            # Otherwise only a RANK that varies can prefer one job to another.
            takes_any = self._by_priority or self._slots.any_ranked_below_zero
            for slot in self._slots.running():
                if not (takes_any or isinstance(slot.kind.profile.ad["Rank"], Expression)):
                    continue
                if not slot.closing and not (self.trims and self._is_protected(slot)):
                    groups[slot.kind, slot.holder, slot.rank].append(slot)
            self._groups = list(groups.values())
        return self._groups

    def _is_protected(self, slot: Slot) -> bool:
        ends = slot.retirement_ends
        return ends > self._clock.now or ends > self._last_update(slot)

    def _last_update(self, slot: Slot) -> float:
        """The negotiator knows a slot only as its startd last reported it."""
        assert slot.tenant is not None
        sent = self._clock.now - REPORT_DELAY
        return max(slot.tenant.began, sent - sent % self._update_interval)

    def _allows(self, slot: Slot, job: ClassAd) -> bool:
        return evaluate(self._requirements, self._ad(slot), job, self._clock.epoch()) is True

    def _order(self, slot: Slot, job: ClassAd, why: int) -> tuple[float, ...]:
        ad, now = ClassAd(self._ad(slot)), self._clock.epoch()
        before, after, last = (
            as_number(evaluate(text, ad, job, now), LOWEST)
            for text in (self._ranks.before, self._ranks.after, self._rank)
        )
        return before, as_number(evaluate("MY.Rank", job, ad, now)), after, why, last

    def _ad(self, slot: Slot) -> Ad:
        assert slot.holder is not None
        if slot not in self._ads:
            self._ads[slot] = slot_ad(slot, self._last_update(slot), self._clock.start)
        record = self._accountant.record(slot.holder.name)
        ad = self._ads[slot]
        ad |= self.standing("Remote", record)
        ad["RemoteNegotiatingGroup"], ad["RemoteAutoregroup"] = record.group.name, False
        return ad
