"""Snapshots as differences, and their thinning."""

import random

import pytest
from sqlalchemy import func, select

from caraway.model.records import Batch, Poll
from caraway.model.snapshots import MachineClass, MachineSnapshot, QueueGroup, QueueSnapshot
from caraway.state import PoolState
from caraway.store.schema.jobs import machine_snapshots
from tests.caraway.store.records import DAY, HOUR, LIVE, T0, batch, behind_the_store

START = T0 // DAY * DAY + DAY
TIMES = range(START + 7, START + 6 * HOUR, 905)
SERIALS = [random.Random(1).randbytes(4000).hex()[at : at + 40] for at in range(0, 8000, 40)]


def machines(time):
    slots = tuple({"Name": f"slot1@{serial}", "Cpus": 4} for serial in SERIALS)
    return MachineSnapshot(time, (MachineClass({"Taken": time}, slots),))


def queue(time):
    return QueueSnapshot("ap", time, (QueueGroup("ann", "idle", time - START, ("1.0",), {}),))


@pytest.fixture
def sampled(store):
    """Six hours of snapshots, and samples for as many days as are asked for."""

    def upkeep(days):
        now = START + days * DAY
        store.append([batch(range(START, now + 1, 600))])
        store.enforce_retention(LIVE.name, 90 * DAY, now)

    polls = [Poll(time, True, 0.1) for time in TIMES]
    snapshots = {"machines": list(map(machines, TIMES)), "queues": list(map(queue, TIMES))}
    store.append([Batch(LIVE, polls=polls, **snapshots)])
    return upkeep


def stored_bytes(location):
    with behind_the_store(location) as connection:
        return connection.scalar(select(func.sum(func.length(machine_snapshots.c.data))))


def test_recent_snapshots_all_read_as_they_were_from_far_fewer_bytes(store, location, sampled):
    before = stored_bytes(location)
    sampled(1)
    assert stored_bytes(location) < before / 5
    assert [store.machines(LIVE.name, time) for time in TIMES] == list(map(machines, TIMES))
    assert [store.queues(LIVE.name, time) for time in TIMES] == [[queue(time)] for time in TIMES]


@pytest.mark.parametrize("time", [TIMES[0], TIMES[-1]], ids=["a difference", "whole"])
def test_some_machines_read_alone_as_they_do_among_all(store, sampled, time):
    sampled(1)
    [(shared, slots)] = machines(time).classes
    some = store.machines(LIVE.name, time, SERIALS[3:5].__contains__)
    assert some == MachineSnapshot(time, (MachineClass(shared, slots[3:5]),))
    assert store.machines(LIVE.name, time, lambda name: False) == MachineSnapshot(time, ())


def test_after_thinning_every_moment_still_has_its_queue_and_machines(store, sampled):
    sampled(1)
    sampled(8)
    kept = store.machine_times(LIVE.name)
    assert len(kept) == 6 * 60 // 45
    assert store.queue_times(LIVE.name) == kept
    for at in range(kept[0], kept[-1], 605):
        state, last = PoolState(store, LIVE.name, at), max(time for time in kept if time <= at)
        assert (state.machines, state.queues.queues) == (machines(last), [queue(last)])


def test_a_difference_whose_base_is_damaged_is_told_of(store, location, sampled):
    sampled(1)
    with behind_the_store(location) as connection:
        last = machine_snapshots.c.time == TIMES[-1]
        connection.execute(machine_snapshots.update().where(last).values(data=b"\2" * 9))
    assert store.machines(LIVE.name, TIMES[-2]) is None
    assert "snapshot" in " ".join(store.problems())
    assert store.machines(LIVE.name, TIMES[0]) == machines(TIMES[0])


def test_readers_share_a_decoded_snapshot_until_another_is_stored_in_its_place(store):
    first = machines(START)
    store.append([Batch(LIVE, machines=[machines(START - 60), first])])
    newest = store.machines(LIVE.name)
    assert store.machines(LIVE.name, START - 1) == machines(START - 60)
    assert store.read_only().machines(LIVE.name) is newest == first
    other = machines(START + 1)._replace(time=START)
    store.append([Batch(LIVE, machines=[other])])
    assert store.machines(LIVE.name) == other
