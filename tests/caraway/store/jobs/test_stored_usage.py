"""Usage equals sums worked out job by job, for any range, and outlives the jobs."""

import random
import statistics

import pytest

from caraway.errors import InputError
from caraway.model.jobs.record import Resources
from caraway.model.records import Batch
from caraway.model.snapshots import MachineSnapshot, QueueSnapshot
from caraway.model.usage.table import PERIODS, SEPARATOR
from caraway.store import Store, Stored
from caraway.store.schema.jobs import daily_usage, expired_jobs, job_columns
from tests.caraway.store.jobs.examples import add, core_seconds, job, records, run, set_block_size
from tests.caraway.store.records import DAY, HOUR, IMPORTED, LIVE, T0, batch, behind_the_store


def _random_job(seeded, cluster):
    time = submitted = seeded.randrange(3 * DAY)
    runs = []
    for _ in range(seeded.choice([0, 1, 1, 1, 2, 3])):
        start = time + seeded.choice([0, 7, 2000, 5 * HOUR])
        time = start + seeded.choice([1, 50, HOUR, 9000, 30 * HOUR])
        kept, machine = seeded.choice([0, time - start]), seeded.choice("mn")
        cpu = seeded.choice([None, (time - start) / 3])
        runs.append(
            run(start, time, machine, seeded.choice([1, 8]), committed=kept, cpu_seconds=cpu)
        )
    more = {"exit_code": seeded.choice([0, 1]), "memory_used": seeded.choice([None, 250.5])}
    return job(cluster, *runs, submitted=submitted, submitter=seeded.choice("ab") + "@x", **more)


def _by_hand(given, by, start, end):
    sums, waits = {}, {}
    for record, _, _ in given:
        counted = set()
        for each in record.runs:
            inside = min(each.end, end) - max(each.start, start)
            if inside <= 0:
                continue
            name = each.machine if by == "machine" else record.submitter
            share, cores = inside / (each.end - each.start), each.resources.cpus
            figures = [
                name not in counted,
                inside * cores,
                each.committed * cores * share,
                0,
                (each.cpu_seconds or 0) * share,
                inside * cores * (each.cpu_seconds is not None),
                inside * (record.memory_used or 0),
                inside * 1000 * (record.memory_used is not None),
                record.exit_code == 1 and each is record.runs[-1] and each.end <= end,
                0,
                inside * (1000 - (record.memory_used or 1000)),
                (inside * cores - (each.cpu_seconds or 0) * share) * (each.cpu_seconds is not None),
                *(0, 0, 0),
                inside * cores * (record.exit_code == 1),
                0,
            ]
            counted.add(name)
            sums[name] = [a + b for a, b in zip(sums.get(name, [0] * 17), figures, strict=True)]
            if each is record.runs[0] and each.start >= start:
                waits.setdefault(name, []).append(each.start - record.id.submitted)
    return {n: [*sums[n], statistics.median(waits[n]) if n in waits else None] for n in sums}


def test_usage_equals_sums_by_hand_in_any_range(store, monkeypatch):
    monkeypatch.setattr("caraway.model.columns.runs._PIECES_AT_A_TIME", 500)
    set_block_size(monkeypatch, 40)
    seeded = random.Random(1)
    given = [_random_job(seeded, cluster) for cluster in range(150)]
    for _ in range(2):
        add(store, *seeded.sample(given, 60))
    add(store, *given)
    for _ in range(14):
        start = T0 + seeded.randrange(4 * DAY) // (unit := seeded.choice([1, HOUR, DAY])) * unit
        end = start + seeded.choice([1, 600, HOUR, DAY, 99_999, 9 * DAY])
        for by in "submitter", "machine":
            found = store.usage(LIVE.name, by, start, end).totals()
            expected = _by_hand(given, by, start, end)
            assert found.keys() == expected.keys()
            for name, figures in expected.items():
                assert list(found[name]) == pytest.approx(figures, abs=0.02)
                assert store.usage(LIVE.name, by, start, end, {by: name}).totals() == {
                    name: found[name]
                }
    assert len({sum(core_seconds(store, by).values()) for by in PERIODS}) == 1


def test_usage_is_charted_by_period(store):
    add(store, job(1, run(DAY - 10, DAY + HOUR + 20)), job(2, run(DAY, DAY)))
    table, edges = store.usage(LIVE.name, "owner"), [T0, T0 + DAY, T0 + 2 * DAY]
    assert table.by_step(["core_seconds", "jobs"], edges).tolist() == [[[10, HOUR + 20]], [[1, 2]]]
    assert table.by_step(["core_seconds"], edges[1:]).tolist() == [[[HOUR + 20]]]
    assert store.usage_span(LIVE.name) == (T0 + DAY - 10, T0 + DAY + HOUR + 20)


def test_a_queued_job_counts_up_to_its_last_reading_and_never_twice(store):
    add(store, job(1, run(0, 100), run(200, 250, over=False), status="running"))
    [usage] = store.usage(LIVE.name, "submitter").totals().values()
    assert (usage.core_seconds, usage.lost_core_hours * HOUR) == pytest.approx((150, 100))
    add(store, job(1, run(0, 100), source="epoch", status="unknown"))
    assert core_seconds(store) == {"ann@x": 150}
    add(store, job(1, run(0, 100), run(200, 300)))
    assert core_seconds(store) == {"ann@x": 200}


def test_a_sampled_queues_started_jobs_count_until_its_history_tells_of_them(store):
    def read(seen, *clusters):
        jobs = [job(n, run(0, seen, over=False), status="running") for n in clusters]
        store.append([Batch(LIVE, started={"ap": jobs})])

    read(100, 1, 2)
    read(200, 1, 2)
    assert (core_seconds(store), records(store)) == ({"ann@x": 400}, [])
    assert core_seconds(store, "machine", T0 + 150) == {"node1": 100}
    assert store.usage_span(LIVE.name) == (T0, T0 + 200)
    add(store, job(1, run(0, 250)))
    assert core_seconds(store) == {"ann@x": 450}
    read(300)
    assert core_seconds(store) == {"ann@x": 250}


def test_one_jobs_over_use_does_not_hide_anothers_waste(store):
    frugal = job(1, run(0, HOUR, cpus=2, cpu_seconds=0), memory_used=488)
    add(store, frugal, job(2, run(0, HOUR, cpu_seconds=3 * HOUR), memory_used=1512))
    [usage] = store.usage(LIVE.name, "submitter").totals().values()
    assert (usage.memory_efficiency, usage.cpu_efficiency) == (1, 1)
    assert (usage.unused_gib_hours, usage.idle_core_hours) == (0.5, 2)


@pytest.mark.usefixtures("small_blocks")
def test_usage_is_by_several_keys_and_of_one_owner_after_its_jobs_have_expired(store):
    on_gpus = run(0, HOUR, gpus_busy=1)._replace(resources=Resources(2, 1000, 4))
    add(store, job(1, on_gpus, group="cms", exit_code=1), job(2, run(0, 5), group="lhcb"))
    add(store, job(3, run(0, 7), submitter="bob@x", group="cms"))
    _expire(store)
    both = store.usage(LIVE.name, ["group", "owner"]).totals()
    assert [name.split(SEPARATOR) for name in both] == [
        ["cms", "ann"],
        ["cms", "bob"],
        ["lhcb", "ann"],
    ]
    own = store.usage(LIVE.name, "group", of={"owner": "ann"}).totals()
    assert (own["cms"].gpu_efficiency, own["cms"].failed_core_hours) == (0.25, 2)
    assert (own["lhcb"].gpu_efficiency, own["lhcb"].failed_core_hours) == (None, 0)


@pytest.mark.usefixtures("small_blocks")
def test_only_what_ran_in_the_pool_is_its_usage(store):
    add(store, job(1, run(0, 1)), job(2, run(0, 2, remote_pool="cm.other.org")))
    add(store, job(3, run(0, 4), schedd="guest"), job(4, run(0, 8), schedd="guest"))
    add(store, job(5, run(0, 16, remote_pool=f"{LIVE.name}:9618?sock=collector"), schedd="guest"))
    assert core_seconds(store, "schedd") == {"ap": 1, "guest": 16}
    assert core_seconds(store, "machine") == {"node1": 17}
    assert store.usage(LIVE.name, "owner").elsewhere == {"cm.other.org": 2, "the pool of guest": 12}


def test_an_impossible_run_is_counted_as_invalid_and_spoils_no_sum(store):
    add(store, job(1, run(0, 10)), job(2, run(-T0 + 1, 10)), job(3, run(0, 10, cpus=1e18)))
    [usage] = store.usage(LIVE.name, "submitter").totals().values()
    assert (usage.jobs, usage.core_seconds, usage.invalid) == (3, 10, 2)


def test_an_append_says_what_became_of_its_jobs(store):
    assert add(store, job(1, status="idle"), job(2)) == Stored(new_jobs=2)
    found = add(store, job(1, run(0, 5)), job(2), job(3))
    assert found == Stored(new_jobs=1, changed_jobs=1, known_jobs=1)
    with pytest.raises(InputError, match=r"the job '4294967296\.0' cannot be stored"):
        add(store, job(2**32), pool=IMPORTED)


@pytest.mark.parametrize("block_size", [2, 100])
def test_usage_outlives_its_jobs_and_they_never_count_again(store, monkeypatch, block_size):
    set_block_size(monkeypatch, block_size)
    old = [job(cluster, run(cluster * HOUR, cluster * HOUR + 10)) for cluster in range(30, 0, -6)]
    unfinished = job(99, run(0, 1000), source="epoch", status="unknown")
    new = job(100, run(4 * DAY, 4 * DAY + 1))
    times = T0, T0 + 4 * DAY
    snapshots = {
        "queues": [QueueSnapshot("ap", time, ()) for time in times],
        "machines": [MachineSnapshot(time, ()) for time in times],
    }
    store.append([batch(range(T0, T0 + 5 * DAY, 600)), Batch(LIVE, **snapshots)])
    add(store, *old, unfinished, new)
    store.enforce_retention(LIVE.name, 2 * DAY, T0 + 5 * DAY)
    assert records(store) == [new.record]
    assert store.queue_times(LIVE.name) == store.machine_times(LIVE.name) == [T0 + 4 * DAY]
    assert store.jobs_expired_until(LIVE.name) == T0 + 30 * HOUR + 10
    assert core_seconds(store) == {"ann@x": 51}

    assert add(store, *old, unfinished) == Stored(known_jobs=6)
    add(store, job(99, run(0, 1000), run(4 * DAY, 4 * DAY + 100)), job(7, run(0, 3)))
    assert core_seconds(store) == {"ann@x": 51 + 1100 + 3}


def test_usage_expires_after_ten_years(store):
    add(store, job(1, run(-3700 * DAY, -3700 * DAY + 5)), job(2, run(-3600 * DAY, -3600 * DAY + 7)))
    store.append([batch(range(T0, T0 + 2 * DAY, 600))])
    store.enforce_retention(LIVE.name, DAY, T0 + 2 * DAY)
    assert core_seconds(store) == {"ann@x": 7}


def test_a_simulated_pool_keeps_few_jobs_and_its_usage_only_as_long_as_its_samples(
    store, monkeypatch
):
    monkeypatch.setattr("caraway.store.store.MAX_SIMULATED_JOBS", 2)
    pool = LIVE._replace(origin="simulated")
    add(store, *(job(day + 1, run(day * DAY, day * DAY + 1)) for day in range(6)), pool=pool)
    store.append([batch(range(T0, T0 + 6 * DAY, 900), pool)])
    store.enforce_retention(pool.name, 90 * DAY, T0 + 6 * DAY)
    assert (store.count_jobs(pool.name), core_seconds(store)) == (3, {"ann@x": 6})
    store.enforce_retention(pool.name, 3.5 * DAY, T0 + 6 * DAY)
    assert core_seconds(store) == {"ann@x": 4}


def _expire(store):
    store.append([batch(range(T0, T0 + 5 * DAY, 900))])
    store.enforce_retention(LIVE.name, 2 * DAY, T0 + 5 * DAY)
    assert records(store) == []


def _flip_a_bit(location, table, *where):
    with behind_the_store(location) as connection:
        for row in connection.execute(table.select().where(*where)).all():
            key = (column == row._mapping[column] for column in table.primary_key)
            flipped = row.data[:-1] + bytes([row.data[-1] ^ 1])
            connection.execute(table.update().where(*key).values(data=flipped))


def _tens(*clusters):
    return [job(cluster, run(0, 10), ad={"Site": "a"}) for cluster in clusters]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("then", ["add", "expire"])
def test_a_damaged_day_is_rebuilt_from_its_jobs(store, location, then):
    add(store, *_tens(1, 2, 3, 4))
    _flip_a_bit(location, daily_usage)
    assert core_seconds(store) == {"ann@x": 40}
    if then == "add":
        add(store, *_tens(5, 6))
    _expire(store)
    assert core_seconds(store, "machine") == {"node1": 60 if then == "add" else 40}
    assert store.problems() == []


@pytest.mark.usefixtures("small_blocks")
def test_a_damaged_day_of_expired_jobs_is_named_for_good(store, location):
    add(store, *_tens(1, 2))
    _expire(store)
    _flip_a_bit(location, daily_usage)
    add(store, *_tens(3, 4))
    with Store.open(location) as later:
        assert core_seconds(later) == {"ann@x": 20}
        [problem] = later.problems()
    assert "the usage of expired jobs" in problem


def test_damaged_marks_do_not_let_expired_jobs_count_again(store, location):
    add(store, *_tens(1, 2))
    _expire(store)
    _flip_a_bit(location, expired_jobs)
    assert add(store, *_tens(1, 2)) == Stored(known_jobs=2)
    assert (core_seconds(store), len(store.problems())) == ({"ann@x": 20}, 1)


@pytest.mark.parametrize("block_size", [2, 100])
@pytest.mark.parametrize(("part", "left"), [("records", []), ("ads", [{}, {}])])
def test_damaged_jobs_are_named_and_importing_them_again_mends_them(
    store, location, monkeypatch, block_size, part, left
):
    set_block_size(monkeypatch, block_size)
    add(store, *_tens(1, 2))
    _flip_a_bit(location, job_columns, job_columns.c.part == part)
    assert ([found.ad for found in store.jobs(LIVE.name)], len(store.problems())) == (left, 1)
    add(store, *_tens(1, 2))
    with Store.open(location) as later:
        assert [found.ad for found in later.jobs(LIVE.name)] == [{"Site": "a"}] * 2
        assert (core_seconds(later), later.problems()) == ({"ann@x": 20}, [])
