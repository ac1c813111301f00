"""Job histories as sites really keep them, replayed as workloads."""

from pathlib import Path

import pytest

from caraway.errors import InputError
from caraway.text.source import Source, read_source
from caraway.twin.workload.reader import read_workload

TESTS = Path(__file__).parents[2]


def workload(path):
    return read_workload(read_source(TESTS / path))


def shapes(replay):
    return [
        (job.time, job.runtime, job.count, job.cpus, job.memory, job.removed)
        for job in replay.submissions(0)
    ]


@pytest.mark.parametrize(
    ("path", "expected", "note"),
    [
        ("ce-whole-node/h.ads", [(0, 600, 1, 16, 60_800, False)], "starts with the first job"),
        ("memory-expression/h.ads", [(0, 600, 1, 1, 2048, False)], "starts with the first job"),
        ("checkpointed/h.ads", [(0, 4200, 1, 1, 1000, False)], "starts with the first job"),
        ("parallel/h.ads", [(0, 600, 4, 2, 1000, False)], "need not start together"),
        ("routed/h.ads", [(0, 600, 1, 1, 1000, False)], ":1: dropped 1 job that the job router"),
        (
            "removed-no-wallclock/h.ads",
            [(0, 100, 1, 1, 1000, False), (0, 2783, 1, 1, 1000, True)],
            "1 were removed",
        ),
        (
            "epochs/history",
            [(0, 3600, 1, 1, 1000, True), (3610, 600, 1, 1, 1000, False)],
            "each run is replayed",
        ),
    ],
)
def test_a_history_is_replayed_as_it_ran(path, expected, note):
    replay = workload(f"cases/{path}")
    assert shapes(replay) == expected
    assert note in "\n".join(replay.notes)


def test_an_event_log_with_nothing_finished_says_so():
    with pytest.raises(InputError, match="had not finished where the job event log ends"):
        workload("cases/event-log/job.log")


def test_an_event_log_replays_what_the_history_does_and_the_evicted_run():
    logged = shapes(workload("recordings/mixed-queue/EventLog"))
    evicted = (0, 18, 1, 2, 32, True)
    logged.remove(evicted)
    recorded = shapes(workload("recordings/mixed-queue/history"))
    assert sorted(job[1:] for job in logged) == sorted(job[1:] for job in recorded)


@pytest.mark.parametrize("rows", [[(100, 1), (70, 2), (30, 3)], [(70, 2), (20, 2), (10, 4)]])
def test_the_parts_of_a_job_in_a_trace_are_one_job(rows):
    text = "".join(
        f"1 5 -1 {seconds} 4 -1 -1 -1 -1 -1 {status} 7 1 -1 -1 -1 -1 -1\n"
        for seconds, status in rows
    )
    assert shapes(read_workload(Source("trace", text))) == [(5, 100, 1, 4, None, False)]
