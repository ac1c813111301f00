"""What startds do to their claims: PREEMPT, retirement, preempting claims and draining."""

import math
from collections import defaultdict
from functools import partial
from itertools import chain
from operator import gt

from caraway.condor.ads.ad import Expression, Value
from caraway.condor.ads.values import format_value
from caraway.condor.classad import evaluate
from caraway.condor.config import Config
from caraway.twin.clock import Clock
from caraway.twin.expressions import as_integer, first_time, inputs_of, is_true, ticks_between
from caraway.twin.startd.slot import Assets, Interruption, Machine, Slot, Successor, Tenant
from caraway.twin.startd.slot_ads import slot_ad
from caraway.twin.startd.slots import REPORT_DELAY, Slots, dynamic_class

# With HTCondor's codes.
_BY_POLICY = Interruption("requeue", "PREEMPT became true", 1011)
_BY_DRAINING = Interruption("requeue", "The machine was drained", 1014)
_BY_RANK = Interruption("requeue", "The machine ranks another job higher", 1018)
_BY_PRIORITY = Interruption("requeue", "A submitter with better priority took the slot", 1019)
_STARTD_HELD = 21

_PREEMPT = "MY.PREEMPT && (MY.WANT_SUSPEND ?: false) == false"
_POLICY = ("PREEMPT", "MaxJobRetirementTime", "MachineMaxVacateTime", "WANT_HOLD", "WANT_VACATE")


class Startds:
    """A job that is told to vacate is taken to stop at once, as most do."""

    def __init__(self, config: Config, clock: Clock, slots: Slots) -> None:
        self._clock = clock
        self._slots = slots
        self._polling = config.integer("POLLING_INTERVAL", "STARTD")
        self._update_interval = config.integer("UPDATE_INTERVAL", "STARTD")
        fleet = slots.fleet
        self._preempts = any(map(_may_be_true, fleet.values_of("PREEMPT")))
        self._preempt_inputs = inputs_of([_PREEMPT], fleet.definitions)
        self.retire = any(map(_may_be_true, fleet.values_of("MaxJobRetirementTime")))
        self.have_policy = self._preempts or self.retire
        # Which slot a job gets matters, if the policy for running jobs differs between slots.
        slots.tell_apart(inputs_of(_POLICY, fleet.definitions).names)
        self._leaving: set[Machine] = set()
        arrivals: defaultdict[float, list[Machine]] = defaultdict(list)
        self._by_name: defaultdict[str, list[Machine]] = defaultdict(list)
        for machine, shape in fleet.machines.items():
            if shape.names:
                self._by_name[machine.name].append(machine)
            if shape.leaves > max(shape.arrives, 0):
                arrivals[max(shape.arrives, 0)].append(machine)
            if max(shape.arrives, 0) < shape.leaves < math.inf:
                clock.at(shape.leaves, self._leave, machine)
        slots.add_machines(arrivals.pop(0, []))
        for time, machines in arrivals.items():
            clock.at(time, slots.add_machines, machines)

    def activate(self, slot: Slot, tenant: Tenant) -> None:
        """A job starts on the slot. Needed only if the startds `have_policy`."""
        if self.retire:
            slot.retirement_ends = tenant.began + self._retirement(slot, tenant)
        if self._preempts:
            self._plan_preempt(slot, tenant)

    def make_room(self, machine: str, cpus: int, memory: int, assets: Assets) -> Slot | None:
        """A slot for a job that runs already: on the machine of that name, else on any."""
        slots = self._slots
        named = (slot for each in self._by_name.get(machine, ()) for slot in each.slots)
        others = (next(reversed(offered)) for offered in slots.offers.values())
        for slot in chain(sorted(named, key=lambda slot: slot.kind[:3]), others):
            kind, offered = slot.kind, slots.offers.get(slot.kind, {})
            lacks = any(map(gt, assets, kind.assets)) if kind.assets else any(assets)
            if slot in offered and cpus <= kind.cpus and memory <= kind.memory and not lacks:
                offered[slot] = offered.pop(slot)  # the last of its class is taken first
                slots.match(kind)
                if not kind.partitionable:
                    slot.matched = False
                    return slot
                carved = slots.carve(slot, dynamic_class(kind, cpus, memory, assets))
                slots.unmatch(slot)
                return carved
        return None

    def preempt(self, slot: Slot, rank: float, successor: Successor) -> bool:
        """Retire the slot's job in favour of another claim. Returns whether that is accepted."""
        if slot.tenant is None or slot.successor or slot.machine.draining or rank < slot.rank:
            return False
        slot.successor = successor
        self._slots.limits_held[successor.limits] += 1
        self._close(slot, _BY_RANK if rank > slot.rank else _BY_PRIORITY)
        return True

    def cancel_preemption(self, slot: Slot) -> None:
        if slot.successor:
            self._slots.limits_held[slot.successor.limits] -= 1
            slot.successor = None
            if slot.closing in (_BY_RANK, _BY_PRIORITY):
                slot.closing = _BY_DRAINING if slot.machine.draining else None
                self._slots.touch(slot, self._clock.now)

    def release_closing(self, slot: Slot) -> None:
        """The schedd gives up a claim that was closing. A preempting claim takes over at once."""
        successor, machine = slot.successor, slot.machine
        if successor:
            self.cancel_preemption(slot)
        if successor and not machine.draining:
            self._slots.unclaim(slot)
            self._slots.changes += 1
        else:
            self._slots.release(slot)
        if successor:
            successor.notify(slot, not machine.draining)
        if machine.draining:
            self._plan_resuming(machine)

    def drain(self, machine: Machine, graceful: bool) -> None:
        """Start no job until the running ones have gone; if graceful, after their retirement."""
        if not machine.draining:
            self._slots.set_draining(machine, True)
        for slot in machine.all_slots():
            if slot.tenant:
                self._close(slot, _BY_DRAINING)
            if slot.tenant and not graceful:
                self._clock.at(self._clock.now, slot.tenant.evict, _BY_DRAINING)
        self._plan_resuming(machine)

    def cancel_drain(self, machine: Machine) -> None:
        if machine in self._leaving:
            return
        for slot in machine.all_slots():
            if slot.closing == _BY_DRAINING:
                slot.closing = None
        self._slots.set_draining(machine, False)

    def _leave(self, machine: Machine) -> None:
        self._leaving.add(machine)
        self.drain(machine, graceful=False)

    def _plan_resuming(self, machine: Machine) -> None:
        """A poll finds the machine empty. Polls then stop, so it resumes at its next update."""
        if any(slot.tenant for slot in machine.all_slots()):
            return
        now = self._clock.now
        due = now + REPORT_DELAY
        if machine not in self._leaving:
            found = (now // self._polling + 1) * self._polling
            due = (found // self._update_interval + 1) * self._update_interval + REPORT_DELAY
        self._clock.at(due, self._resume_if_drained, machine)

    def _resume_if_drained(self, machine: Machine) -> None:
        self._slots.catch_up()
        if machine.draining and not any(slot.holder for slot in machine.all_slots()):
            if machine in self._leaving:
                self._slots.remove_machine(machine)
            else:
                self.cancel_drain(machine)

    def _close(self, slot: Slot, why: Interruption) -> None:
        if slot.closing is None or why == _BY_POLICY:
            slot.closing = why
        self._slots.touch(slot, self._clock.now)
        self._clock.at(self._clock.now, self._evict_if_retired, slot)

    def _evict_if_retired(self, slot: Slot) -> None:
        """Vacating begins early enough for all of its time to fit into the retirement."""
        tenant, now = slot.tenant, self._clock.now
        if tenant is None or slot.closing is None:
            return
        vacating = self._evaluate(
            "(MY.WANT_VACATE ?: true) ? MY.MachineMaxVacateTime : 0", slot, tenant, now
        )
        due = tenant.began + self._retirement(slot, tenant) - as_integer(vacating)
        if due <= now:
            tenant.evict(self._hold_instead(slot, tenant) or slot.closing)
        elif due < tenant.ends:
            self._clock.at(due, self._evict_if_retired, slot)

    def _hold_instead(self, slot: Slot, tenant: Tenant) -> Interruption | None:
        value = partial(self._evaluate, slot=slot, tenant=tenant, time=self._clock.now)
        if slot.closing != _BY_POLICY or not is_true(value("MY.WANT_HOLD")):
            return None
        reason = value("MY.WANT_HOLD_REASON")
        if not reason or not isinstance(reason, str):
            expression = format_value(slot.kind.profile.ad.get("WANT_HOLD"))
            reason = f"The startd's WANT_HOLD was true when it preempted the job: {expression}"
        reason = f"Error from {slot.name}: {reason}"
        return Interruption("hold", reason, _STARTD_HELD, as_integer(value("MY.WANT_HOLD_SUBCODE")))

    def _retirement(self, slot: Slot, tenant: Tenant) -> int:
        """A job may ask for less than the machine grants."""
        granted = slot.kind.profile.ad["MaxJobRetirementTime"]
        if isinstance(granted, int) and not tenant.was_submitted_with("MaxJobRetirementTime"):
            return granted
        least = "min({MY.MaxJobRetirementTime ?: 0, TARGET.MaxJobRetirementTime ?: 2147483647})"
        return as_integer(self._evaluate(least, slot, tenant, self._clock.now))

    def _plan_preempt(self, slot: Slot, tenant: Tenant) -> None:
        if slot.tenant is not tenant:
            return
        clock, inputs = self._clock, self._preempt_inputs
        until = min(tenant.ends, clock.now + inputs.lookahead)
        time = first_time(
            lambda time: is_true(self._evaluate(_PREEMPT, slot, tenant, time)),
            ticks_between(clock.now, min(tenant.ends, until + 1), self._polling),
            inputs.cyclic,
        )
        if time is not None:
            clock.at(time, partial(self._preempt_by_policy, slot), tenant)
        elif until < tenant.ends:
            clock.at(until, partial(self._plan_preempt, slot), tenant)

    def _preempt_by_policy(self, slot: Slot, tenant: Tenant) -> None:
        if slot.tenant is tenant:
            self._close(slot, _BY_POLICY)

    def _evaluate(self, expression: str, slot: Slot, tenant: Tenant, time: float) -> Value:
        start = self._clock.start
        ad = slot_ad(slot, time, start)
        return evaluate(expression, ad, tenant.job_ad(time), start + int(time))


def _may_be_true(value: object) -> bool:
    return isinstance(value, Expression) or is_true(value)
