"""One round's allocation, on trees small enough to work out by hand."""

import pytest

from caraway.twin.fairshare.groups import Group
from caraway.twin.fairshare.quotas import Allocation, assign_quotas


def allocate(pool, quotas, demand, whole_slots=False, last_served=None):
    """Every group accepts surplus, and `quotas` lists parents first. Returns those given any."""
    groups = {"": Group("")}
    for name, quota in quotas.items():
        parent = groups[name.rpartition(".")[0]]
        groups[name] = Group(name, parent, configured_quota=quota, static=True)
        groups[name].last_served = (last_served or {}).get(name, 0)
        parent.children.append(groups[name])
    assign_quotas(groups[""], pool, oversubscribe=False)
    wanted = {group: demand.get(name, 0) for name, group in groups.items()}
    given = Allocation(groups[""], wanted, whole_slots).given
    return {group.name: amount for group, amount in given.items() if amount}


@pytest.mark.parametrize(
    ("quotas", "demand", "expected"),
    [
        ({"a": 10, "b": 30}, {"a": 15, "b": 50}, {"a": 15, "b": 50}),
        ({"a": 10, "b": 30}, {"a": 99, "b": 99}, {"a": 25, "b": 75}),
        # Offered 15, `a` takes 2, and the other 13 go to `b`.
        ({"a": 10, "b": 30}, {"a": 12, "b": 99}, {"a": 12, "b": 88}),
        # Groups without a quota share equally what those with one leave.
        ({"a": 10, "y": 0, "z": 0}, {"a": 40, "y": 99, "z": 99}, {"a": 40, "y": 30, "z": 30}),
        # A parent weighs in with its own 10, its child with 30.
        ({"a": 40, "a.x": 30}, {"a": 99, "a.x": 99}, {"a": 25, "a.x": 75}),
        # A subtree's unmet demand is its children's: `a` asks for 5 more, not for half.
        ({"a": 20, "a.x": 20, "b": 20}, {"a.x": 25, "b": 99}, {"a.x": 25, "b": 75}),
        # Surplus stays in its subtree until that is satisfied.
        (
            {"a": 50, "a.x": 10, "a.y": 40, "b": 50},
            {"a.x": 30, "b": 99},
            {"a.x": 30, "b": 70},
        ),
    ],
)
def test_surplus_of_a_hundred_slots(quotas, demand, expected):
    assert allocate(100, quotas, demand) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("last_served", "expected"),
    [
        ({"a": 1, "b": 2, "c": 3}, (3, 4, 3)),
        ({"a": 3, "b": 2, "c": 1}, (2, 4, 4)),
        ({"a": 1, "b": 3, "c": 2}, (3, 3, 4)),
        ({}, (2, 4, 4)),
    ],
)
def test_fractions_make_whole_slots_for_those_served_longest_ago_then_the_larger(
    last_served, expected
):
    quotas = {"a": 2.75, "b": 3.5, "c": 3.75}
    given = allocate(10, quotas, dict.fromkeys(quotas, 99), True, last_served)
    assert (given["a"], given["b"], given["c"]) == expected


@pytest.mark.parametrize(("served", "expected"), [(1, (3, 2)), (3, (2, 3))])
def test_a_subtree_waits_as_long_as_its_longest_waiting_member(served, expected):
    quotas = {"a": 2.5, "a.x": 2.5, "b": 2.5}
    given = allocate(5, quotas, {"a.x": 99, "b": 99}, True, {"a.x": served, "b": 2})
    assert (given["a.x"], given["b"]) == expected


def test_spare_slots_go_round_again_but_never_past_demand():
    # Sixteen groups each give up a quarter, and none of them wants a whole slot.
    small = {f"s{number}": 0.25 for number in range(16)}
    given = allocate(6, {"a": 1, "b": 1} | small, {"a": 2, "b": 99} | small, whole_slots=True)
    assert given == {"a": 2, "b": 4}
