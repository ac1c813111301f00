"""Things that have gone are not shown as current, and a past range is answered for."""

from itertools import permutations
from pathlib import Path

import pytest

from tests.dashboard.pages.conftest import T, between

CASES = Path(__file__).parents[2] / "cases"
SNAPSHOTS = CASES / "successive-snapshots"
FIRST = 1_798_200_000


def heights(card):
    """The top of a stack at each of its points, with None where it has a gap."""
    points = zip(*card.lines.values(), strict=True)
    known = ([value for value in point if value is not None] for point in points)
    return [sum(values) if values else None for values in known]


def names(page, title):
    return [row["name"] for row in page.card(title).rows]


@pytest.mark.parametrize("order", list(permutations(["a1", "a2", "a3"]))[::2])
def test_a_later_snapshot_replaces_an_earlier_in_any_order_of_imports(site, load, order):
    for name in order:
        load("p", SNAPSHOTS / f"{name}.ads")
    assert heights(site.open("/slots").card("Cores by state")) == [32, 32, 32]
    page = site.open("/fair-share")
    assert page.card("Cores held by submitter").lines == {
        "alice": [16, None, None],
        "bob": [None, 32, 32],
    }
    assert names(page, "Priorities") == names(page, "Jobs by submitter") == ["bob@x"]


def test_two_submitters_seen_once_each_are_not_drawn_as_one_snapshot(site, load):
    for name in ("a1", "a2"):
        load("p", SNAPSHOTS / f"{name}.ads")
    assert heights(site.open("/fair-share").card("Cores held by submitter")) == [16, 32]


def test_a_past_range_shows_who_was_there_then(site, load):
    for name in ("a9", "a1", "a2"):
        load("p", SNAPSHOTS / f"{name}.ads")
    assert names(site.open("/fair-share"), "Jobs by submitter") == ["bob@x"]
    early = between(FIRST - 60, FIRST + 60)
    page = site.open(f"/fair-share?{early}")
    assert names(page, "Priorities") == names(page, "Jobs by submitter") == ["alice@x"]
    slots = site.open(f"/slots?{early}")
    assert [slots.tiles[f"{state} cores"] for state in ("Claimed", "Drained")] == ["16", "8"]
    assert sum(row["claimed_cpus"] for row in slots.card("Machines").rows) == 16
    night = site.open(f"/slots?{between(FIRST + 7200, FIRST + 9000)}")
    assert "No slots are known" in night.text


def test_an_ad_older_than_the_groups_is_not_stacked(site, load):
    load("campus", CASES / "stale-accounting" / "accounting.csv")
    assert set(heights(site.open("/fair-share").card("Cores held by submitter"))) <= {12, 0}


def test_overview_leaves_out_a_schedd_last_heard_a_month_before(site, write):
    write("schedd", "old", [-30 * 86_400], TotalRunningJobs=5000)
    write("schedd", "new", [0], TotalRunningJobs=12)
    tiles = site.open("/overview").card("p").tiles
    assert (tiles["Running jobs"], tiles["Schedds"]) == ("12", "1")
    listing = site.open("/schedulers").card("Schedds")
    assert [row["name"] for row in listing.rows] == ["new"]
    assert "Not reporting then: old" in listing.text


def test_a_renamed_group_is_no_submitter(site, write):
    write("accounting", "<none>/n", range(0, 600, 60), IsAccountingGroup=1, WeightedResourcesUsed=0)
    for group, times in (("phys", range(0, 300, 60)), ("physics", range(300, 600, 60))):
        write("accounting", f"{group}/n", times, IsAccountingGroup=1, WeightedResourcesUsed=40)
        write("accounting", f"{group}.a@x/n", times, IsAccountingGroup=0, WeightedResourcesUsed=40)
    page = site.open("/fair-share")
    assert list(page.card("Cores held by submitter").lines) == ["phys.a", "physics.a"]
    assert set(heights(page.card("Cores held by submitter"))) == {40}
    assert set(heights(page.card("Cores held by group"))) == {40}
    assert [row["group"] for row in page.card("Quota tree").rows] == ["<none>", "physics"]
    compared = site.open("/compare?mode=live&metric=accounting:WeightedResourcesUsed")
    assert list(compared.card("WeightedResourcesUsed").lines) == ["phys.a", "physics.a"]


def test_those_drawn_held_most_in_the_range_and_the_others_have_a_band(site, write):
    write("accounting", "<none>/n", range(0, 600, 60), IsAccountingGroup=1)
    for user in range(10):
        for age, times in (("early", range(0, 300, 60)), ("late", range(300, 600, 60))):
            held = {"IsAccountingGroup": 0, "WeightedResourcesUsed": user + 1}
            write("accounting", f"{age}{user}@x/n", times, **held)
    page = site.open(f"/fair-share?{between(T, T + 250)}")
    card = page.card("Cores held by submitter")
    assert list(card.lines) == [*(f"early{user}" for user in range(2, 10)), "others (2)"]
    assert set(heights(card)) == {55}
    assert sum(int(row["WeightedResourcesUsed"]) for row in site.csv(card.href("CSV"))) == 5 * 55
    offered = page.props("Dropdown")[-1]["options"]
    assert [option["label"] for option in offered] == [f"early{user}" for user in range(10)]


def test_core_hours_are_of_the_range_and_across_a_reset(site, write):
    for time, usage in ((0, 36_000), (300, 39_600), (600, 43_200), (900, 1800)):
        write("accounting", "a@x/n", [time], WeightedAccumulatedUsage=usage)
    [row] = site.open(f"/fair-share?{between(T + 300, T + 900)}").card("Priorities").rows
    assert (row["core_hours_in_range"], row["lifetime_core_hours"]) == (1.5, 0.5)


@pytest.mark.parametrize("clock", [{}, {"BeginUsageTime": 7}])
def test_a_dip_in_the_accountants_counter_is_no_reset_on_any_surface(site, store, write, clock):
    """An hour, a second taken back, and an hour more, after 1,000 hours."""
    for time, usage in enumerate((3_600_000, 3_603_600, 3_603_599, 3_607_199)):
        write("accounting", "a@x/n", [300 * time], WeightedAccumulatedUsage=usage, **clock)
    [row] = site.open(f"/fair-share?{between(T, T + 900)}").card("Priorities").rows
    steps = site.csv(
        "/export.csv?pool=p&kind=accounting&metrics=WeightedAccumulatedUsage&step=1h&agg=increase"
    )
    [usage] = site.csv(f"/usage.csv?pool=p&{between(T, T + 900)}")
    assert row["core_hours_in_range"] == float(usage["core_hours"]) == 2
    assert sum(float(step["WeightedAccumulatedUsage"]) for step in steps) == 7200


def test_core_hours_in_the_range_include_whoever_left_before_its_end(site, write):
    write("accounting", "<none>/n", range(0, 7260, 60), IsAccountingGroup=1)
    for name, cores, until in (("big", 90, 3600), ("small", 10, 7200)):
        for time in range(0, until + 60, 60):
            held = {"WeightedResourcesUsed": cores, "WeightedAccumulatedUsage": 50 + cores * time}
            write("accounting", f"{name}@x/n", [time], IsAccountingGroup=0, **held)
    rows = site.open(f"/fair-share?{between(T, T + 7200)}").card("Priorities").rows
    assert [(row["name"], row["cores"], row["core_hours_in_range"]) for row in rows] == [
        ("small@x", 10, 20),
        ("big@x", None, 90),
    ]


def test_the_csv_of_a_long_stack_has_no_groups_and_no_other_negotiators_accounts(site, write):
    for name, cores in (("<none>/n", 70), ("physics/n", 30)):
        write("accounting", name, [0, 60], IsAccountingGroup=1, WeightedResourcesUsed=cores)
    for name in [f"u{user}@x/n" for user in range(100)] + ["u1@x/other"]:
        write("accounting", name, [0, 60], IsAccountingGroup=0, WeightedResourcesUsed=1)
    card = site.open(f"/fair-share?{between(T, T + 60)}").card("Cores held by submitter")
    assert set(heights(card)) == {100}
    assert sum(int(row["WeightedResourcesUsed"]) for row in site.csv(card.href("CSV"))) == 2 * 100


@pytest.mark.parametrize(
    ("case", "state", "cores"),
    [
        ("offline-slot", "Offline", "8"),
        ("retired", "Unusable", "8"),
        ("gpu-exhausted", "Unusable", "3"),
    ],
)
def test_cores_that_no_job_can_take_are_not_free(site, load, case, state, cores):
    load("p", CASES / case / "slots.ads")
    page = site.open("/slots")
    assert (page.tiles["Free cores"], page.tiles[f"{state} cores"]) == ("0", cores)
    assert any(state in row["state"] for row in page.card("Machines").rows)


def test_each_state_has_a_colour_of_its_own_and_a_drained_machine_says_so(site, load):
    load("p", SNAPSHOTS / "a1.ads")
    page = site.open("/slots")
    assert len(set(page.card("Cores by state").figure["data"][0]["marker"]["color"])) == 4
    states = [row["state"] for row in page.card("Machines").rows]
    assert states == ["Claimed", "Claimed", "Drained", "Owner"]


def test_a_duty_cycle_below_zero_reads_zero_but_is_exported_as_published(site, load):
    load("p", CASES / "duty" / "s.ads")
    assert site.open("/schedulers").card("Schedds").rows[0]["duty_cycle"] == 0
    assert site.open("/overview").card("p").tiles["Highest duty cycle"] == "0%"
    assert site.csv("/export.csv?pool=p")[-1]["RecentDaemonCoreDutyCycle"] == "-0.02"
