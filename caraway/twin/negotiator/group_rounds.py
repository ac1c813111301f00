"""A cycle with accounting groups: rounds of allocation, with a pie for each group in turn."""

import math

from caraway.condor.classad import evaluate
from caraway.condor.config import Config
from caraway.twin.environment import Environment
from caraway.twin.fairshare.accountant import Accountant
from caraway.twin.fairshare.groups import Group, GroupTree
from caraway.twin.fairshare.quotas import Allocation, assign_quotas, note_quota_faults
from caraway.twin.negotiator.matchmaking import Bidder, Matchmaker
from caraway.twin.startd.slots import Slots

MAX_ROUNDS = 100
MAX_ROUND_ROBIN_STEPS = 1000
_ROOT_KEY, _NO_QUOTA_KEY, _UNDEFINED_KEY = 3.4e38, 3.3e38, 3.402823466e38


class GroupRounds:
    def __init__(
        self, env: Environment, slots: Slots, tree: GroupTree, accountant: Accountant
    ) -> None:
        config = env.config
        self._clock, self._slots = env.clock, slots
        self._tree = tree
        self._records = accountant.groups
        self._oversubscribe = _flag(config, "ALLOW_QUOTA_OVERSUBSCRIPTION")
        self._strict = _flag(config, "STRICT_ENFORCE_QUOTA")
        self._weighted_demand = _flag(config, "USE_WEIGHTED_DEMAND")
        self._preemption = _flag(config, "CONSIDER_PREEMPTION")
        rounds = config.integer("GROUP_QUOTA_MAX_ALLOCATION_ROUNDS", "NEGOTIATOR")
        self._rounds = min(rounds, MAX_ROUNDS)
        self._step = config.real("GROUP_QUOTA_ROUND_ROBIN_RATE", "NEGOTIATOR")
        self._sort_expression = config.text("GROUP_SORT_EXPR", "NEGOTIATOR")
        assign_quotas(tree.root, self._pool_size(), self._oversubscribe)
        note_quota_faults(tree.groups, self._oversubscribe, env.notes)

    def negotiate(self, matchmaker: Matchmaker, bidders: list[Bidder]) -> None:
        tree, stats = self._tree, matchmaker.stats
        stats.candidate_slots = stats.total_slots
        pool_size = self._pool_size() if stats.total_slots else 0.0
        if pool_size != tree.root.subtree_quota or tree.root.autoregroup:
            assign_quotas(tree.root, pool_size, self._oversubscribe)
        members = self._members(bidders)
        demand = {group: group.requested for group in tree.groups}
        for _ in range(self._rounds):
            allocation = Allocation(tree.root, demand, whole_slots=not self._slots.weighted)
            given = allocation.given
            if tree.root.autoregroup:
                demand[tree.root] += pool_size - given[tree.root]
                tree.root.quota = given[tree.root] = pool_size
            self._serve(matchmaker, members, given)
            short = [group for group in tree.groups if self._records[group].weight < given[group]]
            demand |= {group: self._records[group].weight for group in short}
            if not short:
                break
        for group in tree.groups:
            if group in allocation.served or demand[group] <= 0:
                group.last_served = self._clock.epoch()

    def _pool_size(self) -> float:
        slots = self._slots
        if slots.weighted:
            return slots.total_weight()
        return float(slots.count - slots.partitionable + slots.uncarved_cores)

    def _members(self, bidders: list[Bidder]) -> dict[Group, list[Bidder]]:
        members: dict[Group, list[Bidder]] = {group: [] for group in self._tree.groups}
        for group in members:
            group.requested = 0.0
        for bidder in bidders:
            group, ad = bidder.record.group, bidder.ad
            members[group].append(bidder)
            if self._weighted_demand:
                group.requested += ad.idle_weight + ad.running_weight
            else:
                group.requested += ad.idle + ad.running
        for group in self._tree.named:
            if group.autoregroup:
                members[self._tree.root] += members[group]
        return members

    def _serve(
        self, matchmaker: Matchmaker, members: dict[Group, list[Bidder]], given: dict[Group, float]
    ) -> None:
        """Raise all groups' limits together, in steps of GROUP_QUOTA_ROUND_ROBIN_RATE."""
        tree = self._tree
        held = {group: record.weight for group, record in self._records.items()}
        widest = max(0.0, *((given[g] if tree.any_surplus else g.quota) - held[g] for g in held))
        for group in tree.groups:
            group.sort_key = self._sort_key(group, held[group], given[group])
        regrouping = tree.root if tree.root.autoregroup else None
        order = sorted(tree.groups, key=lambda group: (group is regrouping, group.sort_key))
        order = [g for g in order if given[g] > (0 if self._preemption else held[g])]
        reached = 0.0
        while True:
            reached = min(reached + max(self._step, widest / MAX_ROUND_ROBIN_STEPS), widest)
            for group in order:
                if members[group]:
                    target = max(given[group], group.quota)
                    limit = self._limit(group, held[group], target, reached, widest)
                    matchmaker.divide(members[group], limit, None if group is regrouping else group)
            if reached >= widest:
                return

    def _limit(
        self, group: Group, held: float, target: float, reached: float, widest: float
    ) -> int:
        limit = target
        if target > held and not widest:
            return 0  # HTCondor divides 0 by 0 here, and the group gets nothing in this round
        if target > held:
            limit = min(held + (target - held) * (reached / widest), target)
        if not self._slots.weighted:
            limit = math.floor(limit)
        if self._strict:
            for capping in group.lineage():
                if not capping.accepts_surplus:
                    quota = capping.configured_quota if capping.static else capping.subtree_quota
                    room = max(0.0, quota - self._records[capping].subtree_weight)
                    limit = min(limit, held + room)
        return int(limit)

    def _sort_key(self, group: Group, held: float, given: float) -> float:
        if not self._sort_expression:
            if group.parent is None:
                return _ROOT_KEY
            return held / group.quota if group.quota > 0 else _NO_QUOTA_KEY
        key = evaluate(
            self._sort_expression,
            {
                "AccountingGroup": group.name,
                "GroupQuota": group.quota,
                "GroupResourcesInUse": held,
                "GroupResourcesAllocated": given,
            },
        )
        return float(key) if isinstance(key, int | float) else _UNDEFINED_KEY


def _flag(config: Config, name: str) -> bool:
    return config.boolean(f"NEGOTIATOR_{name}", "NEGOTIATOR")
