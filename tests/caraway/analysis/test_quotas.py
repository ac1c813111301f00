"""The quota tree, from accounting ads."""

from caraway.analysis.pool.quotas import quota_tree
from caraway.condor.ads.ad import Expression


def group(name, used=None, is_group=True):
    return {"Name": name, "IsAccountingGroup": is_group, "WeightedResourcesUsed": used}


def test_use_adds_up_below_a_group_and_not_beside_it():
    tree = quota_tree([group("ab", 4), group("a.X", 2), group("A", 1), group("<none>", 8)])
    assert [(each.group, each.depth, each.used_below) for each in tree] == [
        ("<none>", 0, 15),
        ("A", 1, 3),
        ("a.X", 2, 2),
        ("ab", 1, 4),
    ]


def test_use_that_no_ad_states_is_a_gap():
    assert [(each.used, each.used_below) for each in quota_tree([group("a")])] == [(None, None)]


def test_a_dotted_user_or_an_expression_makes_no_group():
    users = [group("j.doe@x.org", 1, False), group("k.doe@x.org", 1, Expression("x"))]
    assert quota_tree([group("<none>"), *users]) == []
