"""condor_defrag: it drains machines at a set rate, so that jobs of many cores can start."""

import math
from collections.abc import Iterable
from itertools import islice

from caraway.condor.ads.ad import Ad
from caraway.condor.classad import evaluate
from caraway.twin.clock import LAST, Timer
from caraway.twin.environment import Environment
from caraway.twin.expressions import as_integer, as_number, is_true
from caraway.twin.startd.slot import Machine
from caraway.twin.startd.slot_ads import slot_ad
from caraway.twin.startd.slots import Slots
from caraway.twin.startd.startds import Startds

_HOUR, _DAY = 3600, 86_400
_NEGLIGIBLE = 1e-5
_SLACK_SECONDS = 1200
_SCHEDULES = ("graceful", "quick", "fast")

# The ads of each machine's partitionable slots.
_Ads = dict[Machine, list[Ad]]


class Defrag:
    def __init__(self, env: Environment, slots: Slots, startds: Startds) -> None:
        self._config = config = env.config
        self._clock, self._slots, self._startds = env.clock, slots, startds
        self._interval = config.integer("DEFRAG_INTERVAL", "DEFRAG")
        per_hour = config.real("DEFRAG_DRAINING_MACHINES_PER_HOUR", "DEFRAG")
        if self._interval <= 0 or not per_hour:
            return
        schedule = (config.text("DEFRAG_DRAINING_SCHEDULE", "DEFRAG") or "graceful").lower()
        if schedule not in _SCHEDULES:
            raise config.refusal("DEFRAG_DRAINING_SCHEDULE", "DEFRAG", " or ".join(_SCHEDULES))
        self._graceful = schedule == "graceful"
        self._max_draining = config.integer("DEFRAG_MAX_CONCURRENT_DRAINING", "DEFRAG")
        self._max_whole = config.integer("DEFRAG_MAX_WHOLE_MACHINES", "DEFRAG")
        # What whole machines at each poll leave of the rate is made up each hour and each day.
        self._per_poll = int(per_hour * self._interval / _HOUR + _NEGLIGIBLE)
        rest = per_hour - self._per_poll * _HOUR / self._interval
        self._per_hour = math.floor(rest + _NEGLIGIBLE)
        self._per_day = int((rest - self._per_hour) * 24 + 0.5) if self._interval <= _DAY else 0
        self._update_interval = config.integer("UPDATE_INTERVAL", "STARTD")
        self._reported: dict[Machine, Ad] = {}  # a startd works its costs out only for an update
        self._timer = Timer(env.clock, self._poll, LAST)
        knob = "DEFRAG_DRAINING_MACHINES_PER_HOUR"
        if self._interval > _HOUR:
            text = "defrag drains nothing, as DEFRAG_INTERVAL is over an hour"
            env.notes.about_knob("DEFRAG_INTERVAL", "DEFRAG", text)
            return
        if "defrag" not in map(str.lower, config.items("DAEMON_LIST")):
            text = "the twin runs defrag; a real pool does so only if DAEMON_LIST has DEFRAG"
            env.notes.about_knob(knob, "DEFRAG", text)
        self._plan_poll()  # its very first comes before any startd has reported

    def _plan_poll(self) -> None:
        self._timer.set_in(self._interval)
        last_update = self._timer.due - self._timer.due % self._update_interval
        if last_update > self._clock.now or not self._reported:
            self._clock.at(last_update, self._report_costs, self._slots.fleet.machines)

    def _report_costs(self, machines: Iterable[Machine]) -> None:
        self._reported = {machine: self._draining_costs(machine) for machine in machines}

    def _poll(self) -> None:
        self._plan_poll()
        self._slots.catch_up()
        machines = (machine for machine in self._slots.fleet.machines if machine.present)
        ads = {machine: self._partitionable_ads(machine) for machine in machines}
        draining = [machine for machine in ads if machine.draining]
        whole = self._matching("DEFRAG_WHOLE_MACHINE_EXPR", ads, unset=False)
        ads_draining = {machine: ads[machine] for machine in draining}
        for machine in self._matching("DEFRAG_CANCEL_REQUIREMENTS", ads_draining, unset=False):
            self._startds.cancel_drain(machine)
        # As in HTCondor, the limits stop a poll but do not trim it.
        if 0 <= self._max_draining <= len(draining) or 0 <= self._max_whole <= len(whole):
            return
        spared = {*draining, *whole}
        eligible = self._matching("DEFRAG_REQUIREMENTS", ads, unset=True)
        candidates = [machine for machine in eligible if machine not in spared]
        candidates.sort(key=lambda machine: max(map(self._rank, ads[machine])), reverse=True)
        for machine in islice(filter(self._agrees, candidates), self._quota()):
            self._startds.drain(machine, self._graceful)

    def _agrees(self, machine: Machine) -> bool:
        """A startd refuses if draining has become much dearer than its ad said."""
        prefix = f"ExpectedMachine{'Graceful' if self._graceful else 'Quick'}Draining"
        said, now = self._reported[machine], self._draining_costs(machine)
        return all(
            as_number(now[prefix + cost])
            <= growth * as_number(said[prefix + cost]) + _SLACK_SECONDS
            for cost, growth in (("Badput", 1.25), ("Completion", 1))
        )

    def _quota(self) -> int:
        now, quota = self._clock.epoch(), self._per_poll
        for period, machines in ((_HOUR, self._per_hour), (_DAY, self._per_day)):
            if now // period != (now - self._interval) // period:
                quota += machines
        return quota

    def _matching(self, knob: str, ads: _Ads, unset: bool) -> list[Machine]:
        text, now = self._config.text(knob, "DEFRAG") or str(unset), self._clock.epoch()
        return [m for m in ads if any(is_true(evaluate(text, ad, now=now)) for ad in ads[m])]

    def _rank(self, ad: Ad) -> float:
        text = self._config.text("DEFRAG_RANK", "DEFRAG") or "0"
        return as_number(evaluate(text, ad, ad, self._clock.epoch()))

    def _partitionable_ads(self, machine: Machine) -> list[Ad]:
        clock, costs = self._clock, self._reported[machine]
        slots = (slot for slot in machine.slots if slot.kind.partitionable)
        return [slot_ad(slot, clock.now, clock.start) | costs for slot in slots]

    def _draining_costs(self, machine: Machine) -> Ad:
        """What the startd expects to lose, if every job were to run until it is evicted."""
        now, costs = self._clock.now, Ad()
        for schedule in ("Graceful", "Quick"):
            badput = longest = 0.0
            for slot in machine.all_slots():
                if slot.tenant:
                    left: float = as_integer(slot.kind.profile.ad["MachineMaxVacateTime"])
                    if schedule == "Graceful":
                        left = max(left, slot.retirement_ends - now)
                    badput += slot.kind.cpus * (now - slot.tenant.began + left)
                    longest = max(longest, left)
            prefix = f"ExpectedMachine{schedule}Draining"
            costs[f"{prefix}Badput"] = int(badput)
            costs[f"{prefix}Completion"] = self._clock.epoch() + int(longest)
        return costs
