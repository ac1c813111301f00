import io
import json
import os
import re

import pytest

from caraway.errors import InputError
from caraway.model.records import Batch, Event, LatestAd, PoolInfo
from collectors.files import pool_import
from collectors.files.importer import import_files
from tests.collectors.files.importing import importer_fixture  # noqa: F401

T = 1_800_000_000


def schedd(time=T, submitted=5, started=T - 100):
    return (
        f'MyType = "Scheduler"\nName = "ap"\nLastHeardFrom = {time}\n'
        f"DaemonStartTime = {started}\nJobsSubmitted = {submitted}\n\n"
    )


def slot(name, state, time):
    return (
        f'MyType = "Machine"\nName = "{name}"\nState = "{state}"\nCpus = 2\n'
        f'LastHeardFrom = {time}\nClaimId = "hush"\n\n'
    )


@pytest.mark.parametrize(
    ("path", "kind", "rows"),
    [
        ("quantum-20/schedd.ad", "schedd", 1),
        ("quantum-20/schedd.json", "schedd", 1),
        ("quantum-20/negotiator.ad", "negotiator", 1),
        ("quantum-20/collector.ad", "collector", 1),
        ("quantum-20/submitters.ad", "submitter", 1),
        ("quantum-20/userprio.txt", "accounting", 2),
        ("group-quotas/userprio-after.txt", "accounting", 8),
        ("daemon-history/schedd_daemon_history", "schedd", 21),
        ("partitionable/slots.ad", "slots", 2),
    ],
)
def test_real_files_import_and_a_repeat_changes_nothing(importer, recordings, path, kind, rows):
    first = importer.add(recordings / path)
    assert len(importer.rows(kind)) == rows
    before = importer.everything()
    again = importer.add(recordings / path)
    assert (again.stored, again.unchanged) == (0, first.stored)
    assert importer.everything() == before


def test_a_partitionable_slot_and_its_four_jobs_are_eight_claimed_cores(importer, recordings):
    importer.add(recordings / "partitionable" / "slots.ad")
    assert importer.column("Cpus", "slots", names=("Claimed",)) == ["8"]


def test_snapshots_appended_to_one_file_are_counted_apart(importer):
    first = slot("a", "Claimed", T - 200) + slot("b", "Claimed", T)
    importer.add(first + slot("a", "Claimed", T + 100) + slot("b", "Unclaimed", T + 300))
    assert importer.column("Cpus", "slots", names=("Claimed",)) == ["4", "2"]
    assert importer.store.machines("p").time == T + 300
    assert "hush" not in repr(importer.everything())


@pytest.mark.parametrize("respell", [str.lower, str.upper])
def test_names_in_another_letter_case_are_the_same_attributes(importer, respell):
    importer.add(re.sub(r"(?m)^\w+", lambda name: respell(name[0]), schedd()), pool="other")
    importer.add(schedd())
    assert importer.export(pool="other").replace("other", "p") == importer.export()


def test_an_undeclared_attribute_keeps_the_spelling_that_is_stored(importer):
    importer.add(schedd().replace("JobsSubmitted", "SiteLoad"))
    importer.add(schedd(T + 9).replace("JobsSubmitted", "SITELOAD"))
    assert importer.column("SiteLoad") == ["5", "5"]


def test_undefined_and_expressions_are_empty_cells(importer):
    importer.add(schedd() + schedd(T + 1, "undefined") + schedd(T + 2, "JobsStarted > 0"))
    assert importer.column("JobsSubmitted") == ["5", "", ""]


def test_a_failure_in_the_last_file_stores_nothing(importer, monkeypatch):
    monkeypatch.setattr(pool_import, "MAX_BATCH_VALUES", 1)
    importer.add(schedd())
    before = importer.everything()
    with pytest.raises(InputError, match=r"^f2:11: the value of JobsSubmitted"):
        importer.add(schedd(T + 1), schedd(T + 2) + schedd(T + 3, '"cut'))
    assert importer.everything() == before


def test_an_ad_with_no_time_says_how_to_give_one(importer):
    timeless = schedd().replace("LastHeardFrom", "Other")
    with pytest.raises(InputError, match=r"^f1:7: .*when it was saved"):
        importer.add(schedd() + timeless)
    assert importer.store.pools() == []
    importer.add(timeless, time=1_800_000_060)
    assert [row["time"] for row in importer.rows()] == ["2027-01-15T08:01:00Z"]


@pytest.mark.parametrize("lost", ["Name", "MyType"])
def test_an_ad_that_lost_its_name_or_type_is_reported(importer, lost):
    with pytest.raises(InputError, match=f"^f1:7: .* has no {lost}"):
        importer.add(schedd() + re.sub(f"(?m)^{lost}.*\n", "", schedd()))


def test_a_file_that_lost_its_beginning_is_reported(importer):
    with pytest.raises(InputError, match=r"^f1:1: .* has no MyType"):
        importer.add(schedd().partition("\n")[2] + schedd())


def test_ads_saved_without_their_type_take_the_kind_given_or_shown(importer):
    text = f'Name = "alice"\nLastHeardFrom = {T}\nIdleJobs = 3\n'
    importer.add(text)
    importer.add(text, kind="collector")
    assert importer.column("IdleJobs", "submitter") == importer.column("IdleJobs", "collector")


def test_the_report_says_what_was_stored_and_skipped(importer):
    master = 'MyType = "DaemonMaster"\nName = "ap"\n\n'
    report = importer.add(schedd() + master + master + slot("a", "Claimed", T), kind="schedd")
    assert report.summary().splitlines() == [
        "Stored 1 sample in p.",
        "f1: skipped other kinds: 2 DaemonMaster, 1 Machine",
    ]


def test_ads_with_no_pool_given_go_to_one_named_imported(importer):
    importer.add(schedd(), pool=None)
    assert importer.store.pools() == [PoolInfo("imported", "imported", "imported")]


def test_a_restart_between_two_imports_is_marked(importer):
    importer.add(schedd(T + 600, started=T + 300))
    importer.add(schedd())
    marks = [event for event in importer.store.events("p") if event.what != "listed"]
    assert marks == [Event("schedd", "ap", T + 300, "restart")]


def test_old_ads_imported_into_a_live_pool_leave_its_present_alone(importer):
    live = PoolInfo("p", "live", "p")
    now = LatestAd("schedd", "ap", T + 999, {"Name": "ap"})
    importer.store.append([Batch(live, ads=[now])])
    importer.add(schedd())
    assert importer.store.pools() == [live]
    assert importer.store.latest_ads("p", "schedd") == [now]


def test_progress_runs_to_one_across_the_files(importer):
    fractions = []
    importer.add(schedd(), schedd(T + 1), progress=fractions.append)
    assert sorted(set(fractions)) == [0.5, 1.0]


def test_a_pipe_can_be_imported(importer):
    reading, writing = os.pipe()
    os.write(writing, schedd().encode())
    os.close(writing)
    with io.FileIO(reading) as pipe:
        assert import_files(importer.store, [("-", pipe)], "p", None).stored == 1


def test_ads_with_ever_new_attributes_are_handed_over_in_small_batches(importer, monkeypatch):
    monkeypatch.setattr(pool_import, "MAX_BATCH_CELLS", 100)
    pool = pool_import.PoolImport(PoolInfo("p", "imported", "p"), importer.store)
    full = []
    for n in range(7):
        ad = {"MyType": "Scheduler", "Name": "ap", f"A{n}": 1, f"B{n}": 1}
        pool.add_ad("schedd", ad, T + n)
        full.append(pool.is_full)
    # Six rows of 14 attributes are 84 cells, and seven of 16 are 112.
    assert full == [False] * 6 + [True]


def test_an_ad_that_is_repeated_with_its_own_time_begins_no_new_snapshot(importer):
    importer.add("".join(slot(name, "Claimed", T) for name in "abac"))
    assert importer.column("Cpus", "slots", names=("Claimed",)) == ["6"]


def test_a_slot_whose_ad_has_not_changed_is_in_both_snapshots(importer):
    unchanged = slot("a", "Claimed", T)
    importer.add(unchanged + slot("b", "Claimed", T - 9) + unchanged + slot("b", "Claimed", T + 60))
    assert importer.column("Cpus", "slots", names=("Claimed",)) == ["4", "4"]


@pytest.mark.parametrize("name", ["Site_o'neil@a-b.org_load", "DIAG_CRSForkWork Reaper"])
def test_an_attributes_name_may_hold_a_user_or_a_handler(importer, name):
    importer.add(schedd().replace("JobsSubmitted", name))
    as_json = {"MyType": "Scheduler", "Name": "s", "LastHeardFrom": T, name: 2}
    importer.add(json.dumps([as_json]), pool="json")
    importer.add(importer.export(pool="json"), pool="again")
    assert name in importer.store.attributes("p", "schedd")
    assert importer.column(name, pool="again") == ["2"]
