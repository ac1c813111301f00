"""One machine of 4 cores, on which bo's jobs of 1,000 s start as soon as they come."""

import pytest

from caraway.clone.forecast import forecast
from caraway.clone.forecasting.calibration import Trial, calibration_of
from caraway.clone.forecasting.future import Waits
from caraway.model.jobs.job import JobFilter
from caraway.model.records import Poll
from caraway.model.snapshots import QueueSnapshot
from tests.caraway.clone.pools import PUNCTUAL, T, job, machine, stored

NOW = 80_000


def _sampled_until(read):
    return {
        "queues": [QueueSnapshot("ap.site.org", T + read, ())],
        "polls": [Poll(T + NOW, True, 1)],
    }


def foreseen(waited=0, later=(), read=None, **request):
    past = [job(n, 2500 * n, 2500 * n + waited, 1000, "bo") for n in range(1, 31)]
    running = job(40, NOW - 400, NOW - 400, 30_000, "bo", RequestCpus=2)
    waiting = job(41, NOW - 5, NOW + 50_000, **request)
    sampled = {} if read is None else _sampled_until(read)
    history = stored([*past, running, waiting, *later], {0: [machine(cpus=4)]}, **sampled)
    [found] = history.jobs("p", JobFilter(cluster=41))
    return forecast(history, "p", found.record, T + NOW, [PUNCTUAL])


def test_a_job_starts_when_those_before_it_are_likely_to_end_or_sooner_if_it_asks_for_less():
    result = foreseen(RequestCpus=4)
    # The running job has 600 s left by all that was known, and a cycle comes within a minute.
    # The range is a cycle wider, and rounded to minutes.
    assert 480 <= result.start.earliest - result.at <= 601
    assert result.start.likely - result.at >= 570
    # One of bo's usual jobs may come first.
    assert result.start.latest - result.at <= 661 + 1061 + 120
    smaller = dict(result.smaller)
    assert smaller["2 cores"].likely - result.at <= 61
    assert smaller["512 MiB of memory"] == result.start


def test_nothing_later_is_read():
    flood = [job(50, NOW + 1, NOW + 1, 9000, "cy", proc) for proc in range(30)]
    assert foreseen(later=flood, RequestCpus=4) == foreseen(RequestCpus=4)


def test_how_a_waiting_job_later_ran_is_not_read():
    timed = {"ActivationExecutionDuration": 70, "ActivationSetupDuration": 2}
    queued = [job(50, NOW - 1, NOW + 60_000, 100, "cy", proc) for proc in range(30)]
    assert foreseen(later=[each | timed for each in queued]) == foreseen(later=queued)


def test_a_job_that_fits_nowhere_is_not_likely_to_start():
    result = foreseen(RequestCpus=8)
    assert result.start == (None, None, None)
    assert dict(result.smaller)["4 cores"].likely


def test_where_the_back_test_is_poor_it_cannot_tell():
    result = foreseen(waited=900)
    assert result.start is None
    assert "cannot tell" in result.reason
    assert "poor" in result.check


def test_the_range_is_as_wide_as_four_in_five_past_forecasts_needed():
    # Each was foreseen at 100 s, and really took 100 s, 200 s and so on up to 1,000 s.
    trials = [
        Trial(moment, Waits(100, 100, 100), 100 * n, True)
        for moment in range(9)
        for n in range(1, 11)
    ]
    calibration = calibration_of(trials, offset=0)
    assert calibration.widened(Waits(90, 100, 110)) == pytest.approx((10, 100, 990))
    assert (calibration.held, calibration.tried) == (81, 90)
    assert calibration_of(trials[:30], offset=0) is None


def test_a_job_that_is_never_matched_gets_an_answer_within_a_bounded_horizon():
    flood = [job(100 + n, NOW - 3000 + n, NOW - 3000 + n, 1, "cy") for n in range(2500)]
    result = foreseen(later=flood, ConcurrencyLimits="none:9999999")
    assert result.start == (None, None, None)
    assert result.horizon < 86400


def test_a_job_newer_than_the_last_queue_gets_no_forecast_yet():
    assert "cannot tell yet" in foreseen(read=NOW - 6).reason
    assert foreseen(read=NOW - 5).start
