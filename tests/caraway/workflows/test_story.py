"""A job's story, from its ad and from a real event log."""

from caraway.analysis.jobs.story import job_story, story_summary
from caraway.model.jobs.job import JobFilter
from tests.caraway.workflows.flows import T, ended, held, job, queued, text
from tests.collectors.files.importing import importer_fixture  # noqa: F401

DAY = 86_400


def stored(importer, cluster=1):
    return next(importer.store.jobs("p", JobFilter(cluster=cluster)))


def test_a_job_that_was_removed_after_two_weeks_on_hold(importer):
    run = {"JobStartDate": T + 10, "RemoteWallClockTime": 600, "LastRemoteHost": "slot1@n1"}
    hold = {"NumHolds": 1, "LastHoldReasonCode": 34, "LastHoldReason": "over its memory limit"}
    end = {"JobStatus": 3, "LastJobStatus": 5, "EnteredCurrentStatus": T + 610 + 14 * DAY}
    importer.add(text([job(1, **run, **hold, **end, RemoveReason="held too long")]))
    assert job_story(stored(importer)) == [
        (T, "Submitted", ""),
        (T + 10, "Started", "on n1"),
        (T + 610, "Held for 14 d", "over its memory limit"),
        (T + 610 + 14 * DAY, "Removed", "held too long"),
    ]
    assert story_summary(stored(importer)) == (
        'It ran for 600 s, was held for 14 d, and was removed, with "held too long".'
    )


def test_a_hold_is_dated_only_if_a_queue_showed_it(importer):
    past = {"NumHolds": 1, "LastHoldReason": "no such input", "ReleaseReason": "by bob"}
    importer.add(text([ended(1, end=T + 90_000, **past)]))
    assert [step[:2] for step in job_story(stored(importer))][1:3] == [
        (None, "Held"),
        (None, "Released"),
    ]
    importer.add(text([held(1, since=T + 50, ServerTime=T + 60)]))
    importer.add(text([queued(1, since=T + 950, LastJobStatus=5, **past)]))
    assert job_story(stored(importer))[1:4] == [
        (T + 50, "Held for 15 min", "no such input"),
        (T + 950, "Released", "by bob"),
        (T + 89_900, "Started", ""),
    ]


def test_an_event_log_tells_of_each_run_and_keeps_no_path(importer, recordings):
    importer.add(recordings / "mixed-queue" / "EventLog")
    steps = {n: job_story(stored(importer, n)) for n in (1, 2, 6)}
    whats = [step.what for step in steps[1]]
    assert whats == ["Submitted", "Started", "Evicted", "Started", "Completed"]
    assert steps[2][-1][1:] == ("Removed", "Python-initiated action (by user pooluser)")
    assert "input.dat" in steps[6][-1].detail
    assert "/nonexistent" not in steps[6][-1].detail


def test_a_job_that_was_never_released_was_held_once_whatever_its_count(importer):
    # As a 25.7.2 shadow leaves it after one SYSTEM_PERIODIC_HOLD.
    importer.add(text([held(1, since=T + 50, ServerTime=T + 60) | {"NumHolds": 3}]))
    assert [step[1] for step in job_story(stored(importer))] == ["Submitted", "Held for 10 s"]
