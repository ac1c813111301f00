"""Under real policies, each submitter's jobs must change as they did on real daemons."""

from collections import Counter, defaultdict

import pytest

from tests.caraway.twin.pools import START, by_name, cycle
from tests.caraway.twin.recorded.test_recordings import (
    column,
    recorded_and_replayed_cycles,
    replay,
    table,
)

CYCLE = 20
CYCLES = "LastNegotiationCycle"
IDLE, RUNNING, HELD = 1, 2, 5
POLICIES = [
    *("floors", "ceilings", "holds", "memory-hold", "defrag", "drain-refused", "drain-quick"),
    *("limit-reuse", "job-rank", "default-disk"),
]


def replayed(folder, seconds, statuses):
    """For each second, how many jobs each submitter has of each status."""
    pool, found = replay(folder), []
    for second in range(seconds + 1):
        pool.advance(second)
        counts = Counter((job["AccountingGroup"], job["JobStatus"]) for job in pool.jobs())
        found.append({who: tuple(counts[who, status] for status in statuses) for who, _ in counts})
    return found


def assert_follows(folder, samples, statuses):
    """`samples` are (second, submitter, counts). Lasting states must agree within a cycle."""
    end, nothing = int(samples[-1][0]), (0,) * len(statuses)
    twin = replayed(folder, end + CYCLE, statuses)
    real = defaultdict(list)
    for second, who, counts in samples:
        real[who].append((int(second), counts))
    for who, changes in real.items():
        own = [each.get(who, nothing) for each in twin]
        assert own[end] == changes[-1][1], who
        untils = [second for second, _ in changes[1:]] + [end]
        spans = [(*change, until) for change, until in zip(changes, untils, strict=True)]
        for second, counts, until in spans:
            if until - second > 8:
                assert counts in own[max(second - CYCLE, 0) : second + CYCLE], (who, second)
        for second in range(changes[0][0], end):
            if len(set(own[second : second + 10])) == 1:
                near = [c for since, c, until in spans if since - CYCLE <= second <= until + CYCLE]
                assert own[second] in near, (who, second)


@pytest.mark.parametrize(
    "name", ["limits", "gpus", "start-policy", "preempt-priority", "preempt-rank", "tiny-quotas"]
)
def test_submitters_hold_the_same_slots_at_the_same_times(recordings, name):
    folder = recordings / name
    real, twin = recorded_and_replayed_cycles(folder)
    for count in ("Matches", "Rejections", "TotalSlots", "CandidateSlots"):
        assert column(twin, count) == column(real, count), count
    samples = [
        (row["time"] - real[0]["Time"], row["Name"].partition("@")[0], (row["RunningJobs"],))
        for row in table(folder / "submitters.csv")
    ]
    assert_follows(folder, samples, (RUNNING,))


@pytest.mark.parametrize("name", [*POLICIES, "hold-at-exit", "hold-timer", "preempt-run-time"])
def test_jobs_run_wait_and_are_held_as_they_really_were(recordings, name):
    folder = recordings / "policies" / name
    samples = [
        (row["time"], row["submitter"], (row["idle"], row["running"], row["held"]))
        for row in table(folder / "jobs.csv")
    ]
    assert_follows(folder, samples, (IDLE, RUNNING, HELD))


@pytest.mark.parametrize("name", POLICIES)
def test_cycles_count_what_they_really_did(recordings, name):
    folder = recordings / "policies" / name
    pool = replay(folder)
    for row in table(folder / "cycles.csv"):
        pool.advance(CYCLE * round(row["Time"] / CYCLE) + 1)
        (ad,) = pool.poll("negotiator", "direct")
        for count in ("Matches", "Rejections", "CandidateSlots", "PieSpins"):
            assert ad[f"{CYCLES}{count}0"] == row[count], (row["Time"], count)


def test_stock_settings_work_off_a_queue_on_reused_claims(recordings):
    folder = recordings / "stock-drain"
    real, pool = table(folder / "negotiator.csv"), replay(folder)
    for push, row in enumerate({row[f"{CYCLES}Time0"]: row for row in real}.values()):
        pool.advance(300 * push + 10)
        (ad,) = pool.poll("negotiator")
        twin = cycle(ad)
        assert twin["Time"] - START == row[f"{CYCLES}Time0"] - real[0][f"{CYCLES}Time0"]
        assert twin["Matches"] == row[f"{CYCLES}Matches0"]
        # That machine started jobs a little faster than most, which adds up over 850 of them.
        assert twin["NumIdleJobs"] == pytest.approx(row[f"{CYCLES}NumIdleJobs0"], rel=0.01)


def test_limits_are_published_as_the_accountant_did(recordings):
    pool = replay(recordings / "limits")
    pool.advance(60)
    limits = {k: v for k, v in pool.userprio().items() if k.startswith("ConcurrencyLimit")}
    assert limits == {"ConcurrencyLimit_db_main": 3.0, "ConcurrencyLimit_matlab": 4.0}


def test_floors_and_ceilings_are_published(recordings):
    pool = replay(recordings / "policies" / "ceilings")
    pool.advance(90)
    assert by_name(pool, "accounting", "Ceiling") == {
        "<none>": None,
        "alice": 3,
        "bob": 5,
        "carol": -1,
    }
