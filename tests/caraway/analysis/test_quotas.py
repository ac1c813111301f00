"""The quota tree, from accounting ads."""

from caraway.condor.ads.ad import Expression
from caraway.state.quotas import quota_tree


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


def notes(**quotas):
    """Each group's configured and received quota; an underscore stands for a dot."""
    ads = [
        group(name.replace("_", ".")) | {"ConfigQuota": configured, "SubtreeQuota": received}
        for name, (configured, received) in quotas.items()
    ]
    return {each.group: each.note for each in quota_tree(ads) if each.note}


def test_quotas_that_were_scaled_down_say_so():
    shares = "Scaled down: shares total 120%"
    assert notes(a=(10, 10), a_x=(0.6, 5), a_y=(0.6, 5), b=(0.5, 5)) == {
        "a.x": shares,
        "a.y": shares,
    }
    static = "Scaled down: 30 asked of 20"
    assert notes(a=(21, 14), b=(9, 6)) == {"a": static, "b": static}


def test_quotas_that_fit_or_are_not_yet_worked_out_have_no_note():
    assert notes(a=(1, 1), b=(1, 1), c=(0.5, 4), d=(0.5, 4)) == {}
    assert notes(a=(14, 0), b=(6, 0)) == {}


def test_demand_adds_up_below_a_group():
    ads = [group("a") | {"Requested": 0}, group("a.x") | {"Requested": 30}]
    assert [each.requested_below for each in quota_tree(ads)] == [30, 30]
