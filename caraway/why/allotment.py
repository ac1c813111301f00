"""How much each accounting group may hold in a cycle: its quota, and its part of the surplus."""

from collections.abc import Callable, Iterator, Mapping
from math import inf

from caraway.condor.ads.ad import figure
from caraway.state import PoolState
from caraway.twin.fairshare.groups import ROOT, Group
from caraway.twin.fairshare.quotas import Allocation

# The stock GROUP_QUOTA_MAX_ALLOCATION_ROUNDS.
_ROUNDS = 3


class Allotment:
    """Groups are named in lower case. The root has the submitters who are in no other."""

    def __init__(self, state: PoolState, cores: float) -> None:
        self._root, self._cores = Group(ROOT, subtree_quota=cores), cores
        self._groups = {ROOT: self._root}
        for name, known in sorted(state.quotas.groups.items()):
            parent = self._groups.get(name.rpartition(".")[0], self._root)
            group = self._groups[name] = Group(name, parent, subtree_quota=known.quota)
            own = figure(state.accounts[known.group], "EffectiveQuota")
            group.quota = known.quota if own is None else own
            group.accepts_surplus = known.policy == "byquota"
            group.autoregroup = known.policy == "regroup"
            parent.children.append(group)
        self._root.quota = max(cores - sum(each.subtree_quota for each in self._root.children), 0)

    def turns(
        self, demand: Mapping[str, float], used: Callable[[str], float]
    ) -> Iterator[tuple[list[str], float]]:
        """In order, the groups that divide one pie, and its size. `used` is read as they go."""
        if len(self._groups) == 1:
            yield [ROOT], inf
            return
        wanted = {group: demand.get(name, 0) for name, group in self._groups.items()}

        def starvation(group: Group) -> tuple[bool, float]:
            return group is self._root, used(group.name) / group.quota if group.quota else inf

        for _ in range(_ROUNDS):
            given = Allocation(self._root, wanted, whole_slots=False).given
            for group in sorted(filter(given.get, given), key=starvation):
                yield [group.name], int(max(given[group], group.quota))
            # Demand that no slot suits has kept surplus from others, and is now given up.
            short = {group: used(group.name) for group in given if used(group.name) < given[group]}
            if not short:
                break
            wanted |= short
        if regrouped := [name for name, group in self._groups.items() if group.autoregroup]:
            yield [ROOT, *regrouped], inf
