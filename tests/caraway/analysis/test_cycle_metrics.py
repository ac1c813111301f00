from tests.caraway.histories import Written, column, only_name


def pool(step, started):
    history = Written().add("n", [0, 20, 40, 60], "cycle", Period=20, Matches=[4, 0, 9, 1])
    times = range(-1, 80, step)
    return history.add("s", times, JobsStarted=[started(time) for time in times])


def starts(history):
    return [column(history, m, "n", "cycle") for m in ("StartsByMatch", "StartsByReuse")]


def bursts(time):
    """Four starts after the first cycle, three after the second and two after the third."""
    return 4 * (time >= 1) + 3 * (time >= 30) + 2 * (time >= 41)


def test_starts_beyond_the_matches_reused_a_claim():
    assert starts(pool(5, bursts)) == [[4, 0, 2, None], [0, 3, 0, None]]


def test_samples_coarser_than_the_cycles_give_gaps():
    assert starts(pool(40, bursts)) == [[None] * 4] * 2


def test_a_quiet_schedd_spoils_nothing_however_seldom_it_reports():
    history = pool(5, bursts).add("idle", [-200, 100], JobsStarted=7)
    assert starts(history) == starts(pool(5, bursts))


def test_another_negotiators_matches_are_no_reuse():
    history = pool(5, bursts).add("other", [25], "cycle", Matches=2)
    assert starts(history) == [[4, 2, 2, None], [0, 1, 0, None]]


def test_a_missed_cycle_gives_a_gap():
    history = Written().add("n", [0, 60, 80], "cycle", Period=[20, None, 20], Matches=0)
    history.add("s", range(90), JobsStarted=range(90))
    assert starts(history)[1] == [None, 20, None]


def test_one_real_match_starts_many_jobs_on_a_partitionable_slot(recordings, load):
    folder = recordings / "partitionable"
    store = load(folder / "negotiator.csv", folder / "schedd-direct.csv")
    name = only_name(store, kind="cycle")
    by_match, other = (
        sum(filter(None, column(store, metric, name, "cycle")))
        for metric in ("StartsByMatch", "StartsByReuse")
    )
    assert (by_match, other) == (1, 39)


def test_the_oldest_period_is_the_last_that_each_ad_has():
    history = Written().add(
        "n",
        [0, 20, 40],
        "negotiator",
        LastNegotiationCyclePeriod0=[0, 20, 21],
        LastNegotiationCyclePeriod1=[None, 0, 20],
        LastNegotiationCyclePeriod2=[None, None, 19],
    )
    assert column(history, "OldestCyclePeriod", "n", "negotiator") == [0, 0, 19]
