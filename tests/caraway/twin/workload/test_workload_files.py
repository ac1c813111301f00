"""Workloads from a CSV, a job history and a trace."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.condor.ads.ad import Expression
from caraway.errors import InputError
from caraway.text.source import decode, read_source
from caraway.twin.workload import listing, read_workload

CSV = "time,submitter,runtime,cpus,ImageSize\n0,alice,12.5,2,100\n90,g.bob,60,1,200\n"
HISTORY = """Owner = "alice"
QDate = 1700000000
JobStatus = 4
JobCurrentStartDate = 1700000010
CompletionDate = 1700000140
RemoteWallClockTime = 200.0
ImageSize = 125000
ImageSize_RAW = 101000
RequestMemory = ceiling(ImageSize / 1024.0)
*** Offset = 0 ClusterId = 1
Owner = "bob"
AccountingGroup = "g.bob"
QDate = 1699999990
JobStatus = 3
JobCurrentStartDate = 1700000010
CompletionDate = 0
RemoteWallClockTime = 30.0
RequestCpus = 2
*** Offset = 1 ClusterId = 2
Owner = "carol"
QDate = 1700000000
JobStatus = 3
RemoteWallClockTime = 0.0
*** Offset = 2 ClusterId = 3
"""
TRACE = """; Version: 2.2
1 0 -1 100.5 4 -1 -1 -1 -1 2048 1 7 1 -1 -1 -1 -1 -1
2 5 -1 -1 4 -1 -1 -1 -1 -1 1 7 1 -1 -1 -1 -1 -1
3 9 -1 0 -1 -1 -1 2 -1 -1 1 -1 1 -1 -1 -1 -1 -1
4 9 -1 7 -1 -1 -1 -1 -1 -1 1 7 1 -1 -1 -1 -1 -1
"""


def read(text):
    return read_workload(decode("jobs", text.encode()))


def jobs(text):
    return [
        (*job[:6], {name.lower(): value for name, value in job.attributes.items()}, job.removed)
        for job in read(text).submissions(0)
    ]


def test_a_csv_gives_its_rows():
    assert jobs(CSV) == [
        (0, "alice", 12.5, 1, 2, None, {"imagesize": 100}, False),
        (90, "g.bob", 60, 1, 1, None, {"imagesize": 200}, False),
    ]


def test_cells_may_carry_units_and_any_kind_of_attribute():
    text = "time,submitter,runtime,count,request_memory,Site,Big,Requirements\n"
    workload = read(text + "2m,a,1h,3,2GB,NA,TRUE,Cpus > 1\n0,b,1,0,,,,")
    (job,) = workload.submissions(0)
    assert job[:6] == (120, "a", 3600, 3, 1, 2048)
    assert job.attributes == {"Site": "NA", "Big": True, "Requirements": Expression("Cpus > 1")}
    assert (job.origin, workload.jobs_within(119), workload.jobs_within(120)) == ("jobs:2", 0, 3)


SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "spaces": lambda text: "  " + text.replace(",", " , ").replace("\n", " \n  "),
    "tabs": lambda text: text.replace(",", "\t").replace(" ", "\t"),
    "title": lambda text: "Jobs of last week\n\n" + text,
    "empty-rows": lambda text: "\n" + text + "\n \n",
}


@pytest.mark.parametrize("clean", [CSV, HISTORY, TRACE], ids=["csv", "history", "trace"])
@pytest.mark.parametrize("way", SAVED)
def test_the_way_a_file_was_saved_changes_nothing(clean, way):
    assert jobs(SAVED[way](clean)) == jobs(clean)


@pytest.mark.parametrize(
    ("clean", "text"),
    [
        (CSV, CSV.replace(",", ";").replace(".5", ",5")),
        (CSV, CSV.replace("time,submitter,runtime", "TIME,Submitter,Run Time")),
        (CSV, CSV.replace("\n90", "\n,,,,\n90")),
        (CSV, CSV.replace("\n", ",\n")),
        (CSV, "ImageSize,cpus,runtime,submitter,time\n200,1,60,g.bob,90\n100,2,12.5,alice,0"),
        (CSV, CSV.replace("\n0", "\n2026-03-04T10:00Z").replace("\n90", "\n4 Mar 2026 10:01:30")),
        (CSV, CSV.replace("\n0", "\n13/03/2026 10:00").replace("\n90", "\n13.03.2026 10:01:30")),
        (CSV, CSV.replace("\n0", "\n1700000000").replace("\n90", "\n1700000090")),
        (HISTORY, HISTORY.lower()),
        (HISTORY, HISTORY.replace("QDate", 'Extra = "x"\nQDate')),
        (TRACE, TRACE.replace(".5", ",5").replace(" ", ";")),
        (TRACE, TRACE.replace("-1\n", "-1 {1,2} queue\n")),
    ],
)
def test_other_spellings_give_the_same_jobs(clean, text):
    assert jobs(text) == jobs(clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("12.5", "-1"), "jobs:2: runtime is -1"),
        (CSV.replace("60", "long"), "jobs:3: runtime: 'long' is not a duration"),
        (CSV.replace(",2,", ",1.5,"), "jobs:2: cpus is 1.5"),
        (CSV.replace("alice", ""), "jobs:2: submitter is ''"),
        (CSV.replace("\n0", "\n03/04/2026"), "jobs:2: time: '03/04/2026' is ambiguous"),
        (CSV.replace("\n90", "\n2026-03-04"), "jobs:3: .*dates in every row"),
        (CSV.replace("submitter", "user"), "no column 'submitter'"),
        ("time,submitter,runtime", "no job to replay"),
        (TRACE + "5 9 -1 7", "jobs:6: 4 fields"),
        (TRACE.replace("2 5 -1 -1", "2 5 -1 x"), "jobs:3: field 4 is 'x'"),
        ('MyType = "Scheduler"\n', "skipped 1 ad of other things than jobs"),
        ("Dear all", "not a workload"),
        ("", "it is empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(listing, "MAX_SUBMISSIONS", 1)
    with pytest.raises(InputError, match="jobs:3: over the limit"):
        read(CSV)


def test_a_spreadsheets_day_numbers_do_not_pass_in_silence():
    assert "spreadsheet" in read("time,submitter,runtime\n46085.41,alice,1").notes[0]


def test_a_history_is_replayed_from_true_values():
    assert jobs(HISTORY) == [
        (0, "g.bob", 30, 1, 2, None, {}, True),
        (10, "alice", 130, 1, 1, 123, {"imagesize": 101000}, False),
    ]
    assert "jobs:20: dropped 1 job that never ran" in read(HISTORY).notes


def test_a_trace_drops_only_the_jobs_it_cannot_know():
    assert jobs(TRACE) == [
        (0, "user7", 100.5, 1, 4, 8, {}, False),
        (9, "unknown", 0, 1, 2, None, {}, False),
    ]
    assert read(TRACE).notes == [
        "jobs:3: dropped 1 job with no run time",
        "jobs:5: dropped 1 job with no processor count",
    ]


JUNK = [
    "",
    "\n",
    '"',
    ",",
    ";",
    "-",
    "1e999",
    "9" * 30,
    "nan",
    "=",
    "\0",
    "é",
    "/",
    "Dec",
    "(",
    ".",
]


@settings(max_examples=600)
@given(st.sampled_from([CSV, HISTORY, TRACE]), st.data())
def test_a_damaged_file_is_read_or_refused_in_our_words(text, data):
    for _ in range(3):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + data.draw(st.sampled_from(JUNK)) + text[at + data.draw(st.booleans()) :]
    with contextlib.suppress(InputError):
        times = [job.time for job in read(text).submissions(0)]
        assert times == sorted(times)


def site_jobs(site_files, name):
    return list(read_workload(read_source(site_files / name)).submissions(0))


def test_a_history_from_2010_has_no_job_in_1970(site_files):
    listed = site_jobs(site_files, "history/gratia-7.4-30-jobs.ads")
    assert [job.removed for job in listed].count(False) == 20
    assert [job.removed for job in listed].count(True) == 10
    assert listed[-1].time == 1290743145 - 1290671437
    (job,) = (job for job in listed if job.attributes["HistoryClusterId"] == 377277)
    assert (job.attributes["ImageSize"], job.runtime) == (337352, 376)


def test_the_nasa_trace_is_whole(site_files):
    listed = site_jobs(site_files, "swf/NASA-iPSC-1993-3.1-cln.swf")
    assert (len(listed), len({job.submitter for job in listed})) == (18239, 69)
    assert sum(job.runtime == 0 for job in listed) == 173


def test_a_trace_with_epoch_times_and_memory_in_bytes(site_files):
    listed = site_jobs(site_files, "swf/metacentrum-wagap-2013-first2000.swf")
    assert len(listed) == 2000
    assert listed[0][:6] == (0, "user62", 56011, 1, 64, 64 * 1024)


@pytest.mark.parametrize("column", ["gpus", "request_GPUs", "RequestGPUs"])
def test_gpus_and_limits_may_be_named_as_in_a_submit_file(column):
    text = f"time,submitter,runtime,{column},concurrency_limits\n0,ann,60,2,matlab"
    [job] = read(text).submissions(0)
    assert (job.attributes["RequestGPUs"], job.attributes["ConcurrencyLimits"]) == (2, "matlab")
