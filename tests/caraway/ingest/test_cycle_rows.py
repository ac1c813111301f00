from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, PoolInfo

POOL = PoolInfo("cm", "live", "cm")
T = 1_800_000_000
DURATION = 2


def negotiator(time, starts, sequence=None, **more):
    """An ad as HTCondor would publish it at `time`, for cycles with these starts, newest first."""
    ad = {"MyType": "Negotiator", "Name": "n", "LastHeardFrom": T + time}
    ad |= {"MyCurrentTime": T + time, "UpdateSequenceNumber": sequence}
    for index, start in enumerate(starts):
        period = start - starts[index + 1] if index + 1 < len(starts) else 0
        cycle = {
            "Time": T + start,
            "End": T + start + DURATION,
            "Duration": DURATION,
            "Period": period,
            "Matches": 10,
            "MatchRateSustained": 10 / period if period else 0.0,
            "Phase1Duration": 1,
        }
        ad |= {f"LastNegotiationCycle{name}{index}": value for name, value in cycle.items()}
    return ad | more


def samples(kind, *ads):
    batch = Batch(POOL)
    Normaliser(POOL).add(batch, ads, None)
    return [sample for sample in batch.samples if sample.kind == kind]


def periods(*ads):
    return [(each.time - T, each.values.get("Period")) for each in samples("cycle", *ads)]


def test_the_false_zero_is_a_gap_in_cycles_and_stays_in_the_negotiators_sample():
    ad = negotiator(125, [120, 60, 0])
    assert periods(ad) == [(0, None), (60, 60), (120, 60)]
    assert "MatchRateSustained" not in samples("cycle", ad)[0].values
    assert samples("negotiator", ad)[0].values["LastNegotiationCyclePeriod2"] == 0


def test_a_row_has_the_cycles_attributes_without_their_index():
    assert samples("cycle", negotiator(70, [50, 0]))[1].values == {
        "Time": T + 50,
        "End": T + 52,
        "Duration": 2,
        "Period": 50,
        "Matches": 10,
        "MatchRateSustained": 0.2,
        "Phase1Duration": 1,
    }


def test_indexes_of_two_digits_are_read():
    assert len(periods(negotiator(300, range(240, -1, -20)))) == 13


def test_one_row_per_cycle_however_often_it_is_published():
    ads = negotiator(45, [40, 20, 0]), negotiator(50, [40, 20, 0]), negotiator(85, [80, 60, 40])
    assert periods(*ads) == [(0, None), (20, 20), (40, 20), (60, 20), (80, 20)]


def test_the_period_after_missed_cycles_is_a_gap():
    """At HTCondor's defaults the collector sees three cycles in five."""
    ads = negotiator(302, [300, 240, 180], 1), negotiator(602, [600, 540, 480], 2)
    assert periods(*ads)[2:4] == [(300, 60), (480, None)]


def test_a_ring_of_one_at_the_default_update_interval_gives_no_period():
    assert periods(negotiator(302, [300], 1), negotiator(602, [600], 2))[1] == (600, None)


def test_a_ring_of_one_gives_periods_when_every_cycle_is_published():
    ads = negotiator(2, [0], 1), negotiator(27, [25], 2), negotiator(77, [75], 4)
    assert periods(*ads) == [(0, None), (25, 25), (75, None)]
    assert samples("cycle", *ads)[1].values["MatchRateSustained"] == 0.4


def test_a_ring_of_one_gives_periods_when_polls_leave_no_room_for_another_cycle():
    assert periods(negotiator(19, [0]), negotiator(23, [20])) == [(0, None), (20, 20)]


def test_no_period_spans_a_restart():
    before = negotiator(19, [0], DaemonStartTime=T)
    assert periods(before, negotiator(23, [20], DaemonStartTime=T + 20))[1] == (20, None)


def test_a_true_period_at_the_oldest_index_is_kept():
    assert periods(negotiator(9, [0], LastNegotiationCyclePeriod0=20)) == [(0, 20)]


def test_a_cycle_that_is_still_running_waits_for_its_end():
    running = negotiator(21, [20, 0], LastNegotiationCycleEnd0=0)
    assert periods(running) == [(0, None)]
    assert periods(running, negotiator(23, [20, 0])) == [(0, None), (20, 20)]
