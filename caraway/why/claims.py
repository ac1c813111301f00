"""Who holds the claimed slots, and where the queue and the slots were read at different times."""

from collections import Counter, defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np

from caraway.condor.ads.ad import Value, figure
from caraway.model.machines.slots import amount, slot_submitter
from caraway.state.schedds import GRID_UNIVERSE, OWN_UNIVERSES
from caraway.why.matching.room import Room
from caraway.why.waiting import Pool, Waiting

# A claim that has run no job for longer than this is not about to.
_STARTING_SECONDS = 30


class _Size(NamedTuple):
    cores: float
    memory: float


class Claims:
    """Submitters are named without their domains."""

    def __init__(self, pool: Pool) -> None:
        self._pool, snapshot = pool, pool.slots.snapshot
        self.cores: defaultdict[str, float] = defaultdict(float)
        # By submitter, the slots whose jobs the queue still shows as idle.
        self._new: defaultdict[str, Counter[_Size]] = defaultdict(Counter)
        read: dict[Value, int] = {queue.schedd: queue.time for queue in pool.state.queues.queues}
        newest = pool.state.queues.read
        oldest = min(snapshot.time - _STARTING_SECONDS, newest, *read.values())
        for slot in chain.from_iterable(machines.slots for machines in snapshot.classes):
            if slot.get("State") not in ("Claimed", "Preempting"):
                continue
            name = slot_submitter(slot).partition("@")[0]
            cores, since = amount(slot, "Cpus") or 1, amount(slot, "EnteredCurrentState") or 0
            self.cores[name] += cores
            if since <= oldest:
                continue
            is_idle = slot.get("Activity") == "Idle" and snapshot.time - since < _STARTING_SECONDS
            if is_idle or since > read.get(slot.get("RemoteScheddName"), newest):
                self._new[name][_Size(cores, amount(slot, "Memory") or np.inf)] += 1

    def has_new(self, waiting: Waiting) -> bool:
        return waiting.submitter.partition("@")[0] in self._new

    def starting(self, waiting: Waiting) -> int:
        """How many of these jobs have such a slot. Each slot is counted once."""
        slots, count = self._new[waiting.submitter.partition("@")[0]], 0
        cores, memory = (waiting.job.number(f"request{each}") or 0 for each in ("cpus", "memory"))
        for size in sorted(slots):
            if size.cores >= cores and size.memory >= memory:
                taken = min(slots[size], waiting.group.size - count)
                slots[size] -= taken
                count += taken
        return count

    def catch_up(self, room: Room) -> None:
        """Takes away the cores of jobs that have started since the slots were read."""
        state, time = self._pool.state, self._pool.slots.snapshot.time
        flocks = any(figure(each.ad, "TotalFlockedJobs") for each in state.schedds.values())
        if time >= state.queues.read or flocks:
            return
        running = [
            (group, figure(group.ad, "RequestCpus") or 1)
            for group in state.queues.groups
            if group.status == "running"
            and group.ad.get("JobUniverse") not in (*OWN_UNIVERSES, GRID_UNIVERSE)
        ]
        unseen = sum(group.size * cores for group, cores in running) - sum(self.cores.values())
        for row in np.argsort(room.left("cpus"), kind="stable") if unseen > 0 else ():
            if unseen > 0:
                unseen -= room.take(row, None, {"cpus": min(unseen, room.left("cpus")[row])})
