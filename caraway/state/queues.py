"""The queues of a pool as they stood at a time."""

from typing import NamedTuple

from caraway.model.history import History
from caraway.model.snapshots import SUMMARY_CAVEAT, QueueGroup, QueueSnapshot
from caraway.state.staleness import MAX_QUEUE_AGE
from caraway.text.times import format_time

# A queue that is older than this is said to be.
_OLD_QUEUE = 900
# A change of a slot is stored within this long, and files are saved within it of each other.
_SNAPSHOT_LAG = 45

NO_QUEUE = "has no stored queue; import the output of condor_q -allusers -l, or sample its jobs"


class CurrentQueues(NamedTuple):
    time: int
    queues: list[QueueSnapshot]
    notes: list[str]

    @property
    def read(self) -> int:
        """When the newest of them was read, which for a sampled pool is before `time`."""
        return max((queue.time for queue in self.queues), default=self.time)

    @property
    def groups(self) -> list[QueueGroup]:
        return [group for queue in self.queues for group in queue.groups]


def sift_queues(
    queues: list[QueueSnapshot], time: int, is_polled: bool, asked: int | None
) -> CurrentQueues:
    """A sampled pool's queues grow old. An imported one holds until the next of its schedd."""
    queues = [queue for queue in queues if queue.caveat != SUMMARY_CAVEAT] or queues
    time = max([time, *(queue.time for queue in queues)])
    current, notes = [], []
    for queue in queues:
        name = f"the queue of {queue.schedd}" if queue.schedd else "the queue"
        read = f"{name} was last read at {format_time(queue.time)}"
        if is_polled and time - queue.time > MAX_QUEUE_AGE:
            notes.append(f"{read}, and is left out")
            continue
        current.append(queue)
        if max(time, asked or 0) - queue.time > _OLD_QUEUE:
            notes.append(read)
        if queue.caveat:
            notes.append(f"{queue.schedd}: {queue.caveat}".removeprefix(": "))
    return CurrentQueues(time, current, notes)


def time_of_machines_beside(
    history: History, pool: str, queue_time: int, until: int | None, is_polled: bool
) -> int:
    """The snapshot that best agrees with a queue on what runs, and is not much after `until`."""
    last = None if until is None else max(until, queue_time + _SNAPSHOT_LAG)
    before = history.machine_times(pool, queue_time - _OLD_QUEUE, queue_time)[-1:]
    after = history.machine_times(pool, queue_time, last)[:1]
    if after and after[0] - queue_time <= _SNAPSHOT_LAG and is_polled:
        # The one before may lack jobs that have started since.
        return after[0]
    nearby = [time for time in before + after if time - queue_time <= _OLD_QUEUE]
    if nearby:
        return min(nearby, key=lambda time: abs(time - queue_time))
    return (history.machine_times(pool, None, queue_time)[-1:] or after or [queue_time])[0]
