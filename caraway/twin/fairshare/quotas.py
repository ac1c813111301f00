"""From configured quotas and demand to what each group may hold in a cycle."""

import math
from collections.abc import Callable, Mapping

from caraway.twin.fairshare.groups import Group, quota_knob
from caraway.twin.notes import Notes

_NEGLIGIBLE = 1e-4

Wants = dict[Group, float]


def assign_quotas(group: Group, amount: float, oversubscribe: bool) -> None:
    """Hand `amount` down the tree: static quotas first, then fractions of what they leave."""
    group.subtree_quota = amount
    static, dynamic = _configured(group)
    for_static = static if oversubscribe and amount > 0 else min(static, amount)
    static_scale = for_static / (static or 1)
    dynamic_scale = max(0.0, amount - for_static) / max(dynamic, 1)
    for child in group.children:
        scale = static_scale if child.static else dynamic_scale
        assign_quotas(child, child.configured_quota * scale, oversubscribe)
    if oversubscribe and group.parent:
        group.quota = amount
    else:
        group.quota = max(0.0, amount - sum(child.subtree_quota for child in group.children))


def note_quota_faults(groups: list[Group], oversubscribe: bool, notes: Notes) -> None:
    for group in groups:
        static, dynamic = _configured(group)
        owner = f"group {group.name}" if group.parent else "the pool"
        if static > group.subtree_quota + _NEGLIGIBLE:
            effect = "they are kept, so not all can be met" if oversubscribe else "they are scaled"
            last = [child for child in group.children if child.static][-1]
            text = f"static quotas add up to {static:g}, but {owner} has {group.subtree_quota:g}"
            notes.about_knob(quota_knob(last.name, last.static), "NEGOTIATOR", f"{text}; {effect}")
        if dynamic > 1 + _NEGLIGIBLE:
            last = [c for c in group.children if c.configured_quota and not c.static][-1]
            text = f"dynamic quotas add up to {dynamic:g} of {owner}; they are scaled to 1"
            notes.about_knob(quota_knob(last.name, last.static), "NEGOTIATOR", text)
        if group.parent and not (
            group.configured_quota or group.accepts_surplus or group.autoregroup
        ):
            text = f"group {group.name} has no quota and accepts no surplus: its jobs can never run"
            notes.about_knob("GROUP_NAMES", "NEGOTIATOR", text)


def _configured(parent: Group) -> tuple[float, float]:
    static = sum(child.configured_quota for child in parent.children if child.static)
    return static, sum(child.configured_quota for child in parent.children if not child.static)


class Allocation:
    """One round's division of quota and surplus. `given` is the result."""

    def __init__(self, root: Group, demand: Mapping[Group, float], whole_slots: bool) -> None:
        self._demand = demand
        self.given: Wants = {}
        self.served: set[Group] = set()  # those that got a spare whole slot
        self._anyone_short = False
        self._fill(root)
        if whole_slots:
            self._gather_fractions(root)

    def _fill(self, group: Group) -> float:
        """Meet demand from quota, bottom up. Returns what the subtree has to spare."""
        self.given[group] = min(self._demand[group], group.quota)
        self._anyone_short |= self._demand[group] > group.quota
        surplus = group.quota - self.given[group]
        for child in group.children:
            surplus += self._fill(child)
        if group.children and self._anyone_short:
            return self._hand_out(group, surplus, _by_quota)
        return surplus

    def _gather_fractions(self, group: Group) -> float:
        whole = math.floor(self.given[group])
        spare = self.given[group] - whole
        self.given[group] = whole
        for child in group.children:
            spare += self._gather_fractions(child)
        return self._hand_out(group, spare, self._in_turn) if group.children else spare

    def _unmet(self, group: Group) -> float:
        below = (self._unmet(child) for child in group.children if child.accepts_surplus)
        return self._demand[group] - self.given[group] + sum(below)

    def _hand_out(
        self, group: Group, surplus: float, divide: Callable[[Group, Wants, float], Wants]
    ) -> float:
        """Offer surplus to a group and its children. Returns what none of them wants."""
        if surplus <= 0:
            return 0.0
        wants = {child: self._unmet(child) for child in group.children if child.accepts_surplus}
        wants[group] = self._demand[group] - self.given[group]
        portions = divide(group, {who: want for who, want in wants.items() if want > 0}, surplus)
        for who, portion in portions.items():
            if who is group:
                self.given[group] += portion
            else:
                self._hand_out(who, portion, divide)
        return max(0.0, surplus - sum(portions.values()))

    def _in_turn(self, parent: Group, wants: Wants, spare: float) -> Wants:
        """Whole slots, to those that were served longest ago, and then to the larger."""

        def precedence(who: Group) -> tuple[float, float, float]:
            served = who.last_served if who is parent else self._longest(who)
            return served, -_weight(parent, who), -round(wants[who])

        portions = dict.fromkeys(wants, 0.0)
        waiting = sorted(wants, key=precedence)
        while spare >= 1 and (waiting := [g for g in waiting if round(wants[g]) > portions[g]]):
            each = max(1, spare // len(waiting))
            for group in waiting:
                if spare >= each:
                    slots = min(each, round(wants[group]) - portions[group])
                    portions[group] += slots
                    spare -= slots
                    self.served.add(group)
        return portions

    def _longest(self, group: Group) -> float:
        own = group.last_served if self._demand[group] > self.given[group] else math.inf
        return min([own, *(self._longest(c) for c in group.children if c.accepts_surplus)])


def _weight(parent: Group, who: Group) -> float:
    return who.quota if who is parent else who.subtree_quota


def _by_quota(parent: Group, wants: Wants, surplus: float) -> Wants:
    """In proportion to quota, capped at demand. Groups with no quota share the rest equally."""
    if surplus >= sum(wants.values()):
        return wants
    portions = dict.fromkeys(wants, 0.0)
    quotas = {who: _weight(parent, who) for who in wants}
    for weights in (quotas, dict.fromkeys(wants, 1.0)):
        open_wants = {who: want - portions[who] for who, want in wants.items()}
        while surplus > 0 and (total := sum(weights[g] for g in wants if open_wants[g] > 0)):
            offers = {g: surplus * (weights[g] / total) for g in wants if open_wants[g] > 0}
            taken = {who: min(offer, open_wants[who]) for who, offer in offers.items()}
            for who, amount in taken.items():
                portions[who] += amount
                open_wants[who] -= amount
            surplus = 0.0 if taken == offers else surplus - sum(taken.values())
    return portions
