"""Each finished job is stored once, whatever befalls the schedd, its history or Caraway."""

from random import Random

import pytest

from caraway.analysis.usage.report import usage_report
from collectors.live.jobs import history
from collectors.live.jobs.questions import HistoryQuery
from collectors.live.query import KnobQuery
from tests.collectors.live.jobs.schedds import Site, T, finished

DAY = 86_400
TIMED_OUT = "did not answer within 30 s"


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(history, "MAX_RECENT_JOBS", 5)
    monkeypatch.setattr(history, "MAX_PAGE_JOBS", 10)
    site = Site()
    site.finish([1, 2, 3])
    site.poll(2)
    return site


def is_page(query):
    return isinstance(query, HistoryQuery) and query.constraint


def test_new_jobs_are_read_every_minute_and_old_ones_never_again(site):
    site.finish([4, 5])
    site.poll(8)
    assert site.given == ["1.0", "2.0", "3.0", "4.0", "5.0"]
    assert site.times_asked("history") == [0, 60, 120]


def test_a_restart_goes_on_from_the_stored_cursor(site):
    site.restart()
    site.finish([4])
    site.poll(2)
    assert site.given == ["1.0", "2.0", "3.0", "4.0"]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_read_that_times_out_at_600_of_1000_and_starts_again_gives_1000(monkeypatch, restarts):
    monkeypatch.setattr(history, "MAX_PAGE_JOBS", 300)
    site = Site()
    site.finish(range(1000))
    site.ap.fault = lambda query: TIMED_OUT if len(site.given) == 600 else None
    site.poll(10)
    assert len(site.stored_clusters()) == 600
    assert f"no finished jobs of schedd ap: it {TIMED_OUT}" in site.jobs.problems
    site.ap.fault = lambda query: None
    if restarts:
        site.restart()
    site.poll(14)
    [usage] = usage_report(site.history, "cm").rows.values()
    assert (usage.jobs, usage.core_seconds) == (1000, 36_000)
    assert len(site.given) == (1600 if restarts else 1000)
    assert site.gaps() == site.jobs.problems == []


def test_a_day_of_downtime_is_caught_up(site):
    for cluster in range(4, 52):
        site.now += DAY // 48
        site.finish([cluster])
    site.restart()
    site.poll(14)
    assert site.stored_clusters() == list(range(1, 52))
    assert site.gaps() == []


@pytest.mark.parametrize("kept", [2, 30])
def test_what_rotated_away_in_a_day_of_downtime_is_a_stated_gap(site, kept):
    site.ap.history += [finished(cluster, T + 1800 * cluster) for cluster in range(4, 48)]
    del site.ap.history[:-kept]
    site.now += DAY
    site.restart()
    site.poll(14)
    assert site.stored_clusters() == [1, 2, 3, *range(48 - kept, 48)]
    assert site.gaps() == [(0, 1800 * (48 - kept))]
    assert site.causes == ["rotation"]
    assert "rotated away" in " ".join(usage_report(site.history, "cm").notes)


def test_a_rotation_that_takes_only_jobs_already_read_is_no_gap(site):
    del site.ap.history[:2]
    site.finish([4])
    site.poll(4)
    assert (site.stored_clusters(), site.gaps()) == ([1, 2, 3, 4], [])


def test_a_history_that_was_deleted_is_one_gap(site):
    site.ap.history.clear()
    site.poll(8)
    site.finish([4])
    site.poll(4)
    assert (site.stored_clusters(), site.gaps()) == ([1, 2, 3, 4], [(0, 60)])


def test_a_rotation_during_the_catching_up_is_a_gap_too(site):
    site.ap.history += [finished(cluster, T + cluster) for cluster in range(4, 24)]

    def rotate(query):
        if is_page(query):
            site.ap.history = site.ap.history[-15:]

    site.ap.fault = rotate
    site.poll(12)
    assert (site.stored_clusters(), site.gaps()) == ([1, 2, 3, *range(9, 24)], [(4, 9)])


def test_a_record_that_a_crashed_schedd_wrote_again_hides_nothing(site):
    site.finish([4])
    site.ap.history.append(site.ap.history[1])
    site.poll(10)
    assert (site.stored_clusters(), site.gaps()) == ([1, 2, 3, 4], [])


def test_jobs_removed_in_one_second_are_read_in_pages(site):
    site.ap.history += [finished(9, T, proc) for proc in Random(0).sample(range(45), 45)]
    site.poll(16)
    assert len(site.given) == len(set(site.given)) == 48
    assert sum(bool(is_page(query)) for _, query in site.asked) == 5


def test_jobs_that_come_late_with_old_dates_crowd_none_out_of_a_page(site):
    site.ap.history += [finished(cluster, T + cluster) for cluster in range(4, 14)]
    site.poll(3)
    assert site.stored_clusters() == [1, 2, 3]
    site.ap.history += [finished(cluster, T + 8) for cluster in range(14, 44)]
    site.poll(20)
    assert site.stored_clusters() == list(range(1, 44))


def test_a_first_read_goes_back_only_so_far(monkeypatch):
    monkeypatch.setattr(history, "MAX_RECENT_JOBS", 5)
    monkeypatch.setattr(history, "MAX_FIRST_JOBS", 8)
    site = Site()
    site.ap.history = [finished(cluster, T - 100 + cluster) for cluster in range(20)]
    site.poll(8)
    assert site.stored_clusters() == list(range(12, 20))


def test_a_stored_job_has_the_sites_attributes_and_no_command():
    site = Site()
    site.ap.history = [finished(1, T, Site="north", Other=1)]
    site.poll(2)
    [job] = site.history.jobs("cm")
    assert job.ad["Site"] == "north"
    assert not {"Cmd", "Other"} & set(job.ad)


@pytest.mark.parametrize("seed", range(8))
def test_no_run_of_faults_loses_a_job(site, seed):
    """Jobs reach the history late and out of order. Queries fail, and polls are not stored."""
    random, count = Random(seed), 3
    site.ap.fault = lambda query: TIMED_OUT if random.random() < 0.1 else None
    for _ in range(60):
        for _ in range(random.choice([0, 0, 0, 0, 1, 2, 9])):
            count += 1
            site.ap.history.append(finished(count, site.now - random.choice([0, 0, 5, 500])))
        if random.random() < 0.05:
            site.restart()
        site.poll(stored=random.random() > 0.2)
    site.ap.fault = lambda query: None
    site.poll(60)
    assert (site.stored_clusters(), site.gaps()) == (list(range(1, count + 1)), [])


def test_the_history_is_read_whenever_the_queue_is(monkeypatch):
    monkeypatch.setattr("collectors.live.jobs.poll.QUEUE_SECONDS", 135)
    site = Site()
    site.poll(11)
    assert site.times_asked("history") == [0, 60, 120, 150]


@pytest.mark.parametrize(("refuses", "cause"), [(False, "limit"), (True, "")])
def test_jobs_past_the_schedds_scan_limit_are_not_said_to_have_rotated(site, refuses, cause):
    site.ap.knobs["HISTORY_HELPER_MAX_HISTORY"] = "8"
    site.ap.fault = lambda query: refuses and isinstance(query, KnobQuery) and "refused"
    site.ap.history += [finished(cluster, T + cluster) for cluster in range(4, 24)]
    site.poll(12)
    assert (site.stored_clusters(), site.gaps()) == ([1, 2, 3, *range(16, 24)], [(0, 16)])
    assert site.causes == [cause]
    assert "HISTORY_HELPER_MAX_HISTORY" in " ".join(usage_report(site.history, "cm").notes)


@pytest.mark.parametrize("kept", [3, 12, 20])
def test_a_loss_from_a_history_that_was_empty_is_noticed(monkeypatch, kept):
    monkeypatch.setattr(history, "MAX_RECENT_JOBS", 5)
    monkeypatch.setattr(history, "MAX_FIRST_JOBS", 8)
    site = Site()
    site.ap.submitted = 2  # refused, so they never reached the queue
    site.poll(2)
    site.ap.history = [finished(cluster, T + cluster) for cluster in range(1, 21)][-kept:]
    site.ap.submitted += 20
    site.restart()
    site.poll(12)
    assert site.stored_clusters() == list(range(21 - kept, 21))
    assert site.gaps() == ([] if kept == 20 else [(0, 21 - kept)])


def test_a_cursor_of_the_last_release_is_read():
    cursor = history.HistoryCursor.parse("[100, [[90, 2, 0], [80, 1, 0]], 0]")
    assert (cursor.time, cursor.last[0].cluster, cursor.empty_at) == (100, 2, None)
