"""Small histories and logs whose usage is easy to get wrong."""

from pathlib import Path

import pytest

import caraway
from caraway.store import Store
from collectors.files.importer import import_files
from tests.caraway.store.jobs.examples import add, job, run
from tests.caraway.store.records import LIVE

CASES = Path(__file__).parents[2] / "cases" / "usage"


@pytest.fixture
def imported(tmp_path):
    def imported(name, pool="p"):
        with Store.open(str(tmp_path)) as store, (CASES / name).open("rb") as file:
            import_files(store, [(name, file)], pool, None)
        return caraway.open(str(tmp_path))

    return imported


def core_hours(reader, by, pool="p"):
    frame = reader.usage(pool, by)
    return dict(zip(frame["name"], frame["core_hours"].round(2), strict=True))


@pytest.mark.parametrize(
    ("name", "by", "expected"),
    [
        ("reconnected.ads", "owner", {"ann": 384}),
        ("resized-runs.ads", "owner", {"ann": 8.33}),
        (
            "token-vo.ads",
            "orig_AuthTokenIssuer",
            {"https://vo-a.example.org": 8, "https://vo-b.example.org": 2},
        ),
        ("grid.log", "owner", {}),
        ("parallel.log", "owner", {"": 40}),
        ("parallel.log", "machine", {f"192.0.2.{n}": 10 for n in range(10, 14)}),
        ("flocked.ads", "owner", {}),
        ("flocked.ads", "LastRemotePool", {"cm.other.example.org": 80}),
        ("job-ad-events.log", "ProjectName", {"tides": 1}),
    ],
)
def test_core_hours(imported, name, by, expected):
    with imported(name) as reader:
        assert core_hours(reader, by) == expected


def test_earlier_runs_are_not_put_down_to_the_last_machine(tmp_path):
    with Store.open(str(tmp_path)) as store:
        add(store, job(1, run(0, 3600, "", summed=True), run(4000, 11_200, "node1")))
    with caraway.open(str(tmp_path)) as reader:
        assert core_hours(reader, "machine", LIVE.name) == {"node1": 2, "": 1}


def test_a_flocked_job_counts_in_the_pool_that_it_ran_in(imported):
    with imported("flocked.ads", "cm.other.example.org") as reader:
        assert core_hours(reader, "owner", "cm.other.example.org") == {"ann": 80}


def test_an_event_log_tells_how_busy_a_gpu_was(imported):
    with imported("job-ad-events.log") as reader:
        found = reader.jobs("p", attributes=["GPUsAverageUsage"])
    assert found["GPUsAverageUsage"].tolist() == [0.02]


def test_a_gpu_that_was_not_provisioned_is_not_counted(imported):
    with imported("no-gpu-provisioned.ads") as reader:
        assert reader.usage("p")["gpu_hours"].tolist() == [0]


def test_a_spooled_job_completed_before_it_was_removed(imported, tmp_path):
    imported("spooled.ads").close()
    with Store.open(str(tmp_path)) as store:
        [(record, _, _)] = store.jobs("p")
    assert (record.failed, record.exit_code, record.ended) == (True, 1, 1798003660)


def test_no_private_string_is_stored(imported, tmp_path):
    imported("private-strings.ads").close()
    with Store.open(str(tmp_path)) as store:
        [found] = store.jobs("p")
    assert found.ad["JobBatchName"] == "run.sh+1"
    assert "LEAK" not in repr(found)
    assert "/home" not in repr(found)
