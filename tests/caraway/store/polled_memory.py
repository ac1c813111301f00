"""A history in memory that has polls, configs and machines too, which no what-if records."""

from caraway.model.snapshots import MachineSnapshot
from caraway.store.jobs.packing import unpack_snapshot
from caraway.store.memory import MemoryHistory


def _within(time, start, end):
    return (start is None or time >= start) and (end is None or time <= end)


class PolledMemory(MemoryHistory):
    _REFUSED = ("jobs", "queues")

    def pool_spans(self):
        return {name: span for name in self._pools if (span := self.span(name))}

    def configs(self, pool, end=None):
        found = (each for each in self._sealed(pool).configs if _within(each.time, None, end))
        return sorted(found, key=lambda each: each.time)

    def failures(self, pool, start=None, end=None):
        polls = self._sealed(pool).polls.values()
        return sorted(poll for poll in polls if not poll.ok and _within(poll.time, start, end))

    def last_poll(self, pool, end=None):
        found = self._sealed(pool)
        if end is None:
            return found.last_poll
        return max((poll for poll in found.polls.values() if poll.time <= end), default=None)

    def last_good_poll(self, pool, end):
        polls = self._sealed(pool).polls.values()
        return max((poll for poll in polls if poll.ok and poll.time <= end), default=None)

    def machines(self, pool, at=None):
        times, packed = self.machine_times(pool, end=at), self._sealed(pool).jobs.machines
        return unpack_snapshot(packed[times[-1]], MachineSnapshot) if times else None

    def machine_times(self, pool, start=None, end=None):
        return sorted(t for t in self._sealed(pool).jobs.machines if _within(t, start, end))
