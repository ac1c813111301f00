from tests.caraway.twin.pools import STATIC, make_pool, rows


def test_jobs_that_never_started_count_at_their_age():
    pool = make_pool(STATIC, rows("10,a,61,9999"))
    pool.advance(600)
    outcome = pool.outcome()
    assert (outcome.jobs_started, outcome.jobs_waiting) == (4, 57)
    assert (outcome.wait_median, outcome.wait_median_at_least) == (590, True)


def test_a_quantile_that_waiting_jobs_cannot_move_is_exact():
    pool = make_pool(STATIC, rows("10,a,5,9999"))
    pool.advance(600)
    outcome = pool.outcome()
    assert (outcome.wait_median, outcome.wait_median_at_least) == (10, False)
    assert (outcome.wait_p95, outcome.wait_p95_at_least) == (590, True)


def test_a_job_removed_before_it_started_waited_until_then():
    pool = make_pool(STATIC, rows("10,a,61,9999"), events=[(100, "remove")])
    pool.advance(600)
    outcome = pool.outcome()
    assert (outcome.jobs_started, outcome.jobs_waiting) == (4, 0)
    assert (outcome.wait_median, outcome.wait_median_at_least) == (90, False)
