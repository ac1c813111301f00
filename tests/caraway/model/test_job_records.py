"""What a job's ads and events mean."""

import contextlib
import io
import time
from functools import reduce
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caraway.errors import InputError
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.merging import merge_jobs
from caraway.model.jobs.reader import read_jobs
from caraway.model.jobs.record import jobs_to_come
from tests.caraway.model.figures import core_seconds, goodput_core_seconds, gpu_seconds

CASES = Path(__file__).parents[2] / "cases"
MIXED = Path(__file__).parents[2] / "recordings/mixed-queue"
T = 1_790_000_000
# 2026-12-26, the day of the recording.
SAVED = 1_798_290_000
EVICTED_ONCE = {
    "RequestCpus": 4,
    "JobStartDate": T,
    "JobCurrentStartDate": T + 4000,
    "CompletionDate": T + 4600,
    "RemoteWallClockTime": 4200.0,
    "CommittedTime": 600,
}
ONE_HOUR = {"JobStartDate": T, "CompletionDate": T + 3600, "RemoteWallClockTime": 3600.0}


def job(**attributes):
    ad = {"ClusterId": 1, "ProcId": 0, "Owner": "ann", "QDate": T, "JobStatus": 4} | attributes
    return job_from_ad(JobAttributes(ad))


def read(content, saved=SAVED):
    data = content.read_bytes() if isinstance(content, Path) else content.encode()
    found = read_jobs("f", io.BufferedReader(io.BytesIO(data)), [], saved)
    return {each.job.name: each.job for each in found}


def lengths(record):
    return [run.seconds for run in record.runs]


def test_an_evicted_run_is_used_but_is_no_goodput():
    record = job(**EVICTED_ONCE)
    assert (core_seconds(record), goodput_core_seconds(record)) == (4 * 4200, 4 * 600)
    assert [(run.start - T, run.end - T) for run in record.runs] == [(0, 3600), (4000, 4600)]


def test_a_rounded_total_cannot_make_runs_overlap():
    assert lengths(job(**EVICTED_ONCE | {"RemoteWallClockTime": 10_000.0})) == [4000, 600]


def test_a_removed_job_ends_when_it_was_removed():
    record = job(JobStatus=3, CompletionDate=0, EnteredCurrentStatus=T + 50)
    assert (record.ended, record.runs, record.wait) == (T + 50, (), None)


def test_a_job_removed_while_it_waited_again_did_not_run_meanwhile():
    ran = {"JobStartDate": T, "RemoteWallClockTime": 30.0}
    assert lengths(job(JobStatus=3, LastJobStatus=1, EnteredCurrentStatus=T + 900, **ran)) == [30]


def test_a_running_job_counts_up_to_the_query_beside_its_earlier_runs():
    now = {"JobStatus": 2, "ServerTime": T + 4100, "CompletionDate": 0, "CommittedTime": 0}
    record = job(**EVICTED_ONCE | now | {"RemoteWallClockTime": 3600.0})
    assert [(run.seconds, run.over) for run in record.runs] == [(3600, True), (100, False)]
    assert goodput_core_seconds(record) == 0


def test_cpu_efficiency_is_of_all_the_cores():
    assert job(RequestCpus=8, RemoteUserCpu=6 * 3600.0, **ONE_HOUR).cpu_efficiency == 0.75


def test_impossible_cpu_time_is_marked_and_left_out():
    record = job(RemoteUserCpu=2e9, **ONE_HOUR)
    assert record.runs[0].valid_cpu_seconds is None
    assert (record.cpu_efficiency, core_seconds(record)) == (None, 3600)


@pytest.mark.parametrize(
    "other", [{"JobUniverse": 7}, {"JobUniverse": 12}, {"RoutedToJobId": "7.0"}]
)
def test_a_job_that_took_no_slot_counts_nowhere(other):
    record = job(**ONE_HOUR, **other)
    assert (lengths(record), record.counted_runs, core_seconds(record)) == ([3600], (), 0)


def test_a_parallel_job_holds_all_of_its_hosts():
    assert core_seconds(job(JobUniverse=11, MaxHosts=4, RequestCpus=2, **ONE_HOUR)) == 8 * 3600


@pytest.mark.parametrize("name", ["GPUsProvisioned", "GpusProvisioned", "requestgpus"])
def test_gpus_are_counted_in_any_letter_case(name):
    assert gpu_seconds(job(**ONE_HOUR, **{name: 2})) == 7200


@pytest.mark.parametrize(
    ("attributes", "submitter", "group"),
    [
        ({}, "ann@x.org", ""),
        ({"AccountingGroup": "cms.prod.bo"}, "cms.prod.bo@x.org", "cms.prod"),
        ({"AccountingGroup": "a.lee", "AcctGroupUser": "a.lee"}, "a.lee@x.org", ""),
        ({"AccountingGroup": "cms.a.lee", "AcctGroup": "cms"}, "cms.a.lee@x.org", "cms"),
        ({"NiceUser": True}, "nice-user.ann@x.org", "nice-user"),
    ],
)
def test_a_submitter_is_named_as_by_the_accountant(attributes, submitter, group):
    record = job(User="ann@x.org", **attributes)
    assert (record.submitter, record.group, record.owner) == (submitter, group, "ann")


def test_jobs_yet_to_materialize_count_once_for_their_cluster():
    cluster = {"JobStatus": 1, "TotalSubmitProcs": 1000, "JobMaterializeNextProcId": 50}
    assert jobs_to_come(job(ProcId=proc, **cluster) for proc in range(50)) == 950
    (factory,) = read(MIXED / "factories.ads").values()
    assert (factory.role, factory.to_come) == ("factory", 48)


def test_a_real_event_log_and_history_tell_the_same():
    logged, recorded = read(MIXED / "EventLog"), read(MIXED / "history")
    assert len(recorded) == 8
    for name, record in recorded.items():
        for fact in ("status", "ended", "exit_code", "wait"):
            assert getattr(logged[name], fact) == getattr(record, fact), (name, fact)
        assert core_seconds(logged[name]) == core_seconds(record)
        assert gpu_seconds(logged[name]) == gpu_seconds(record)
        merged = merge_jobs(logged[name], record)
        assert merged == merge_jobs(record, logged[name]) == merge_jobs(merged, record)
        assert (merged.submitter, lengths(merged)) == (record.submitter, lengths(record))
    assert lengths(logged["1.0"]) == [18, 37]
    assert [logged[name].hold_code for name in ("6.0", "7.0")] == [13, 3]
    assert [logged[name].role for name in ("10.0", "11.0", "18.0")] == [
        "local",
        "scheduler",
        "slot",
    ]


def test_accounts_of_one_job_give_its_usage_once_in_any_order():
    """It ran for 100, 200 and 300 s. Only the second run has an epoch record."""
    queued = job(JobStatus=2, JobStartDate=T, ServerTime=T + 40)
    epoch = job(JobStatus=2, JobCurrentStartDate=T + 1000, EpochWriteDate=T + 1200)
    dates = {"JobStartDate": T, "JobCurrentStartDate": T + 2000, "CompletionDate": T + 2300}
    history = job(RemoteWallClockTime=600.0, CommittedTime=300, **dates)
    for order in permutations([queued, epoch, history, history]):
        merged = reduce(merge_jobs, order)
        assert (merged.status, core_seconds(merged)) == ("completed", 600)
        assert goodput_core_seconds(merged) == 300
        assert all(run.over for run in merged.runs)


def log(submitted, started, ended):
    return (
        f"000 (001.000.000) {submitted} Job submitted from host: <192.0.2.1:9618>\n...\n"
        f"001 (001.000.000) {started} Job executing on host: <192.0.2.2:9618>\n...\n"
        f"005 (001.000.000) {ended} Job terminated.\n...\n"
    )


def test_a_log_with_no_years_runs_on_over_the_new_year():
    text = log("12/31 23:59:00", "12/31 23:59:30", "01/01 00:00:30")
    (record,) = read(text, saved=1_767_300_000).values()
    assert (record.ended, lengths(record)) == (1_767_225_630, [60])


def read_in_zone(text, zone, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", zone)
        time.tzset()
        (record,) = read(text).values()
    time.tzset()
    return record


def test_a_log_runs_on_when_the_clocks_go_back(monkeypatch):
    text = log("2026-11-01 01:30:00", "2026-11-01 01:50:00", "2026-11-01 01:10:00")
    assert lengths(read_in_zone(text, "CST6CDT,M3.2.0,M11.1.0", monkeypatch)) == [1200]


def test_a_log_with_no_zone_is_in_local_time(monkeypatch):
    text = log("2026-01-01 00:00:00", "2026-01-01 00:00:10", "2026-01-01 00:00:30")
    record = read_in_zone(text, "CST6", monkeypatch)
    assert record.id.submitted == 1_767_225_600 + 6 * 3600


@pytest.mark.parametrize("spaces", [" ", "  ", "\t"])
def test_a_log_with_non_breaking_spaces_loses_nothing(spaces):
    text = (CASES / "usage/job-ad-events.log").read_text()
    clean = read(text)
    assert any(run.cpu_seconds for record in clean.values() for run in record.runs)
    assert read(text.replace(spaces, "\xa0" * len(spaces))) == clean


@pytest.mark.parametrize(
    ("attributes", "cpus"),
    [
        ({"MachineAttrCpus1": 8}, 8),
        ({"MachineAttrSlotWeight0": 4, "CumulativeSlotTime": 3600 * 6 + 600 * 4}, 6),
        # A pool that weighs slots by their memory.
        ({"MachineAttrSlotWeight0": 2048, "CumulativeSlotTime": 4200 * 2048}, 4),
    ],
)
def test_earlier_runs_have_their_own_cores(attributes, cpus):
    record = job(**EVICTED_ONCE, MachineAttrCpus0=4, **attributes)
    assert [run.resources.cpus for run in record.runs] == [cpus, 4]


def test_a_reconnect_does_not_shorten_a_later_run():
    removed = {"JobStatus": 3, "LastJobStatus": 2, "EnteredCurrentStatus": T + 4600}
    reconnected = {"CompletionDate": 0, "NumJobReconnects": 1, "LastRemoteWallClockTime": 50}
    assert lengths(job(**EVICTED_ONCE | removed | reconnected)) == [3600, 600]


def test_a_time_that_is_none_is_refused_with_its_line():
    with pytest.raises(InputError, match="f:3: '13/45 10:00:00' is not a time"):
        read(log("12/31 10:00:00", "13/45 10:00:00", "12/31 11:00:00"))


@given(st.sampled_from(["EventLog", "history"]), st.data())
def test_a_damaged_file_is_read_or_refused_in_our_words(name, data):
    text = (MIXED / name).read_text()[:9000]
    for junk in data.draw(st.lists(st.sampled_from(["", "\n", ":", "-", "9" * 30, '"', "é"]))):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + junk + text[at + 1 :]
    with contextlib.suppress(InputError):
        for record in read(text).values():
            assert all(0 <= run.committed <= run.seconds for run in record.runs)


def test_other_sites_logs_and_queues(site_files):
    assert lengths(read(site_files / "jobs/inm7-job_evicted.log")["164275.0"]) == [1083, 337]
    assert read(site_files / "jobs/inm7-gpu_usage.log")["2310.3"].runs[0].resources == (1, 20480, 1)
    assert read(site_files / "jobs/inm7-abnormal_termination.log")["469.1418"].exit_signal == 11
    nodes = read(site_files / "jobs/lsst-noop_failed_1.log").values()
    assert [node.finished for node in nodes] == [True] * 29
    queue = read(site_files / "jobs/condor-9.7-queue-20-jobs.json").values()
    assert sorted(each.status for each in queue) == ["idle"] * 14 + ["running"] * 6
