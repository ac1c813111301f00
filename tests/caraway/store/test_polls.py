"""Polls in any order, packed and expiring meanwhile, against a dictionary."""

import random

import pytest

from caraway.model.records import Batch, Poll
from caraway.store import schema
from caraway.store.polls import erase_polls
from caraway.store.schema import poll_blocks
from tests.caraway.store.records import LIVE, T0, behind_the_store


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr("caraway.store.polls.POLLS_PER_BLOCK", 4)


@pytest.mark.parametrize("seed", range(3))
def test_packing_changes_no_answer(store, seed):
    chance, model = random.Random(seed), {}
    for turn in range(12):
        first = T0 + chance.choice([turn * 10, chance.randrange(120)])
        polls = [
            Poll(time, chance.random() < 0.85, chance.randrange(9000) / 1000, message)
            for time in range(first, first + 16, chance.choice([1, 3]))
            for message in chance.choices(["", "slow"], [9, 1])
        ]
        store.append([Batch(LIVE, polls=polls)])
        model |= {poll.time: poll for poll in polls}
        store.seal()
        assert store.last_poll(LIVE.name) == polls[-1]
        if turn % 4 == 3:
            cutoff = T0 + chance.randrange(40)
            with store.writing() as connection:
                erase_polls(connection, 1, cutoff, None)
            model = {time: poll for time, poll in model.items() if time >= cutoff}
        assert store.failures(LIVE.name) == sorted(p for p in model.values() if not p.ok)
        for end in chance.sample(range(T0 - 1, T0 + 140), 12):
            before = [poll for poll in model.values() if poll.time <= end]
            good = max((poll for poll in before if poll.ok), default=None)
            assert store.last_poll(LIVE.name, end) == max(before, default=None)
            assert store.last_good_poll(LIVE.name, end) == good


def test_good_polls_leave_their_rows_and_damage_to_them_is_named(store, location):
    store.append([Batch(LIVE, polls=[Poll(T0 + n, True, 0.12345) for n in range(9)])])
    store.seal()
    assert store.last_poll(LIVE.name).seconds == 0.12345
    assert store.last_poll(LIVE.name, T0 + 1) == Poll(T0 + 1, True, 0.123)
    with behind_the_store(location) as connection:
        assert [row.time for row in connection.execute(schema.polls.select())] == [T0 + 8]
        connection.execute(poll_blocks.update(), {"data": b"?"})
    assert store.last_poll(LIVE.name, T0 + 1) is None
    assert "the good polls from 2026-01-01T00:00:00Z" in store.problems()[0]
