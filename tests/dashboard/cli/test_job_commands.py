"""From job files to `caraway jobs` and `caraway usage`."""

import json
import re
import statistics
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

import caraway as api
from caraway.model.jobs.job import HistoryGap
from caraway.model.records import Batch, PoolInfo, Sample
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from caraway.store import Store
from tests.dashboard.cli.test_commands import caraway  # noqa: F401

CASES = Path(__file__).parents[2] / "cases"
T = 1_790_000_000
HEADER = "name,jobs,core_hours,goodput_core_hours,gpu_hours,cpu_efficiency,memory_efficiency"


def ad(cluster=1, proc=0, seconds=3600, start=T + 10, schedd="ap", **more):
    """A job of ann's that completed, in the long form. None leaves an attribute out."""
    attributes = {
        "MyType": "Job",
        "ClusterId": cluster,
        "ProcId": proc,
        "GlobalJobId": f"{schedd}#{cluster}.{proc}#{T}",
        "Owner": "ann",
        "JobStatus": 4,
        "QDate": T,
        "RequestCpus": 1,
        "JobStartDate": start,
        "JobCurrentStartDate": start,
        "CompletionDate": start and start + seconds,
        "RemoteWallClockTime": seconds,
    } | more
    return (
        "".join(f"{k} = {json.dumps(v)}\n" for k, v in attributes.items() if v is not None) + "\n"
    )


class Pool:
    def __init__(self, run):
        self._run = run

    def add(self, *contents):
        """Each content is text or a path."""
        paths = [Path(f"f{n}") if isinstance(c, str) else c for n, c in enumerate(contents)]
        for path, content in zip(paths, contents, strict=True):
            if isinstance(content, str):
                path.write_text(content)
        return self.run("import", *paths)

    def run(self, command, *arguments):
        return self._run(command, "--pool", "p", *arguments)

    def usage(self, *arguments):
        result = self.run("usage", *arguments)
        assert result.status == 0, result.err
        return {
            row.pop("name"): {column: float(cell) for column, cell in row.items() if cell}
            for row in result.rows
        }

    def jobs(self, attributes, *arguments):
        rows = self.run("jobs", "--attributes", attributes, *arguments).rows
        return {row["name"]: list(row.values())[4:] for row in rows}

    def append(self, **records):
        with Store.open("data") as store:
            store.append([Batch(PoolInfo("p", "live", "p"), **records)])


@pytest.fixture
def pool(caraway):  # noqa: F811
    return Pool(caraway)


@pytest.fixture
def mixed(recordings):
    return recordings / "mixed-queue"


def _read_plainly(history):
    """The ads of `condor_history -l`, with expressions as `-json` writes them."""
    for text in history.read_text().strip().split("\n\n"):
        job = {}
        for name, _, value in (line.partition(" = ") for line in text.splitlines()):
            job[name] = f"/Expr({value})/"
            with suppress(ValueError):
                job[name] = json.loads(value)
        yield job


def _summed_from(history):
    """Usage by submitter, from HTCondor's own totals."""
    jobs = defaultdict(list)
    for job in _read_plainly(history):
        if job["JobUniverse"] == 5 and job["NumJobStarts"]:
            domain = job["User"].partition("@")[2]
            jobs[f"{job.get('AccountingGroup', job['Owner'])}@{domain}"].append(job)
    return {
        name: {
            "jobs": len(own),
            "core_hours": sum(j["RemoteWallClockTime"] * j["CpusProvisioned"] for j in own) / 3600,
            "goodput_core_hours": sum(j["CommittedTime"] * j["CpusProvisioned"] for j in own)
            / 3600,
            "gpu_hours": sum(j["RemoteWallClockTime"] * j.get("RequestGPUs", 0) for j in own)
            / 3600,
            "median_wait": statistics.median(j["JobStartDate"] - j["QDate"] for j in own),
        }
        for name, own in jobs.items()
    }


@pytest.mark.parametrize("recording", ["mixed-queue", "quantum-20"])
def test_usage_equals_sums_from_condor_history(pool, recordings, recording):
    pool.add(history := recordings / recording / "history.ads")
    found, expected = pool.usage(), _summed_from(history)
    assert found.keys() == expected.keys()
    for name, figures in expected.items():
        assert {column: found[name][column] for column in figures} == pytest.approx(figures)
    assert pool.run("usage").out.startswith(f"{HEADER},median_wait,")


def test_importing_again_in_another_form_changes_nothing(pool, mixed):
    def answers():
        usage = [pool.run("usage", "--by", by).out for by in ("submitter", "machine", "ExitCode")]
        return usage, pool.run("jobs", "--constraint", "JobStatus == 3 || JobStatus == 4").out

    assert pool.add(mixed / "history.ads").out == "Stored 8 jobs in p.\n"
    before = answers()
    as_json = json.dumps(list(_read_plainly(mixed / "history.ads")), indent=1)
    for form in as_json, mixed / "history":
        assert pool.add(form).out == "Stored 0 jobs in p; 8 already there.\n"
    assert answers() == before
    finished = pool.usage("--by", "JobStatus")
    pool.add(mixed / "EventLog")
    pool.add(mixed / "queue.ads")
    assert answers()[1] == before[1]
    found = pool.usage("--by", "JobStatus")
    assert {status: found.pop(status) for status in finished} == finished
    assert sum(queued["jobs"] for queued in found.values()) == 4


def test_the_order_of_a_queue_a_history_and_a_log_does_not_matter(pool, mixed, caraway):  # noqa: F811
    files = [mixed / name for name in ("queue.ads", "history.ads", "EventLog")]
    pool.add(*files)
    for file in reversed(files):
        caraway("import", file, "--pool", "q")
    assert len(pool.run("jobs").rows) == 8 + 24
    assert caraway("jobs", "--pool", "q").out.replace(",q,", ",p,") == pool.run("jobs").out
    assert caraway("usage", "--pool", "q").out == pool.run("usage").out


@pytest.mark.parametrize(
    ("file", "jobs", "core_seconds", "goodput"),
    [
        ("ce-whole-node/h.ads", 1, 16 * 600, 16 * 600),
        ("removed-no-wallclock/h.ads", 2, 100 + 2783, 100),
        ("checkpointed/h.ads", 1, 4200, 4200),
        ("parallel/h.ads", 1, 4 * 2 * 600, 4 * 2 * 600),
        ("routed/h.ads", 1, 600, 600),
        ("epochs/history", 1, 3600 + 600, 0),
    ],
)
def test_the_cases_of_job_history_are_counted(pool, file, jobs, core_seconds, goodput):
    pool.add(CASES / file)
    found = pool.usage()["ann"]
    assert (found["jobs"], len(pool.run("jobs").rows)) == (jobs, jobs)
    hours = found["core_hours"], found["goodput_core_hours"]
    assert hours == pytest.approx((core_seconds / 3600, goodput / 3600))


@pytest.mark.parametrize(
    ("file", "attributes", "row"),
    [
        ("ce-whole-node/h.ads", "RequestCpus,RequestMemory", {"1.0": ["16", "60800"]}),
        ("memory-expression/h.ads", "requestmemory", {"1.0": ["2048"]}),
        ("removed-no-wallclock/h.ads", "RemoteWallClockTime", {"1.0": ["100"], "2.0": ["2783"]}),
        ("routed/h.ads", "JobStatus", {"77.0": ["4"]}),
        ("epochs/history", "NumJobStarts,RemoteWallClockTime", {"1.0": ["2", "4200"]}),
        ("event-log/job.log", "JobStatus,LastRemoteHost", {"12.0": ["2", "w.example.org"]}),
    ],
)
def test_the_cases_of_job_history_are_listed(pool, file, attributes, row):
    pool.add(CASES / file)
    assert pool.jobs(attributes) == row


def test_an_evicted_run_is_usage_but_no_goodput(pool):
    times = {"JobStartDate": T + 10, "RemoteWallClockTime": 4200, "CommittedTime": 600}
    pool.add(ad(seconds=600, start=T + 4000, RequestCpus=4, **times))
    found = pool.usage()["ann"]
    assert (found["core_hours"], found["goodput_core_hours"]) == pytest.approx((14 / 3, 2 / 3))


def test_a_removed_job_ended_when_it_was_removed(pool):
    pool.add(ad(JobStatus=3, CompletionDate=0, EnteredCurrentStatus=T + 3610))
    assert pool.run("jobs").rows[0]["time"] == "2026-09-21T15:13:30Z"
    assert pool.usage("--month", "2026-09")["ann"]["core_hours"] == 1


def test_efficiencies_are_of_what_was_provisioned(pool):
    pool.add(ad(RequestCpus=8, RemoteUserCpu=6 * 3600, RequestMemory=4000, MemoryUsage=1000))
    found = pool.usage()["ann"]
    assert (found["cpu_efficiency"], found["memory_efficiency"]) == (0.75, 0.25)


def test_a_dagman_job_is_listed_but_counts_nowhere(pool):
    pool.add(ad(JobUniverse=7) + "".join(ad(node, DAGManJobId=1) for node in range(2, 12)))
    assert (pool.usage()["ann"]["jobs"], len(pool.run("jobs").rows)) == (10, 11)


def test_jobs_yet_to_be_materialized_are_counted(pool):
    factory = {"JobStatus": 1, "JobMaterializeNextProcId": 50, "TotalSubmitProcs": 1000}
    pool.add("".join(ad(1, proc, 0, None, **factory) for proc in range(50)))
    result = pool.run("jobs", "--constraint", "JobStatus == 1")
    assert (len(result.rows), result.err[-18:]) == (50, " yet to make: 950\n")


def test_an_impossible_cpu_time_is_counted_as_invalid(pool):
    pool.add(ad(1, RemoteUserCpu=2e9) + ad(2, RemoteUserCpu=1800))
    assert pool.usage()["ann"]["cpu_efficiency"] == 0.5
    assert re.search(r"impossible CPU time.*: 1\n", pool.run("usage").err)


def test_a_history_that_is_read_again_from_its_start_counts_once(pool):
    history = [ad(cluster) for cluster in range(1, 1001)]
    pool.add("".join(history[:600]))
    assert pool.add("".join(history)).out == "Stored 400 jobs in p; 600 already there.\n"
    assert pool.usage()["ann"]["jobs"] == 1000


def test_history_that_rotated_away_is_a_stated_gap(pool):
    pool.add(ad())
    pool.append(gaps=[HistoryGap("ap", T - 86_400, T)])
    for command in "usage", "jobs":
        assert "2026-09-20T14:13:20Z to 2026-09-21T14:13:20Z are missing" in pool.run(command).err
        assert pool.run(command, "--from", T + 1).err == ""


def test_gpus_count_in_any_letter_case(pool):
    pool.add(ad(1, RequestGPUs=2) + ad(2, RequestGpus=2) + ad(3, requestgpus=2))
    assert pool.usage()["ann"]["gpu_hours"] == 6
    assert pool.usage("--by", "RequestGPUs")["2"]["jobs"] == 3


def test_a_run_across_the_edge_of_a_month_counts_for_its_part(pool):
    october = 1_790_812_800
    pool.add(ad(start=october - 900, ProjectName="x"))
    for by, name in ("submitter", "ann"), ("ProjectName", "x"):
        hours = [
            pool.usage("--by", by, "--month", m)[name]["core_hours"] for m in ("2026-9", "2026-10")
        ]
        assert hours == [0.25, 0.75]
        inside = pool.usage("--by", by, "--from", october - 90, "--to", october + 270)
        assert inside[name]["core_hours"] == 0.1
    assert "usage from 2026-09-30 to 2026-10-01" in pool.run("usage", "--month", "2026-12").err


def test_usage_is_grouped_by_anything(pool):
    grouped = {"AccountingGroup": "physics.ann", "LastRemoteHost": "slot1_2@node", "Site": "=x"}
    pool.add(ad(1, seconds=7200, **grouped) + ad(1, schedd="other"))
    names = {
        by: list(pool.usage("--by", by))
        for by in ("submitter", "Group", "owner", "schedd", "machine", "site")
    }
    assert list(names.values()) == [
        *(["physics.ann", "ann"], ["physics", "<none>"], ["ann"]),
        *(["ap", "other"], ["node", ""], ["'=x", ""]),
    ]
    assert list(pool.jobs("Owner")) == ["1.0/other", "1.0/ap"]


def test_without_job_records_the_accountants_counters_stand_in(pool):
    def sample(name, minute, hours, group=0):
        values = {"WeightedAccumulatedUsage": hours * 3600, "IsAccountingGroup": group}
        return Sample("accounting", f"{name}/cm", T + 60 * minute, values)

    counters = [sample("ann@x", minute, hours) for minute, hours in enumerate([10, 12, 1, 4])]
    pool.append(samples=[*counters, sample("physics", 0, 5, 1), sample("physics", 3, 7, 1)])
    result = pool.run("usage")
    assert result.out.splitlines()[1:] == ["ann@x,,6,,,,,,,,"]
    assert "the accountant's" in result.err
    assert pool.usage("--from", T + 60, "--to", T + 120) == {"ann@x": {"core_hours": 1}}
    assert pool.usage("--by", "group") == {"physics": {"core_hours": 2}}
    assert "has no job records" in pool.run("usage", "--by", "machine").err


def test_a_sampled_queue_is_listed_beside_the_finished_jobs(pool):
    pool.add(ad(1))
    group = QueueGroup("ann", "idle", 5, ("1.0", "2.0", "2.1"), {"Owner": "ann"})
    held = QueueGroup("ann", "held", 3, ("3.0",), {"Owner": "ann"})
    pool.append(queues=[QueueSnapshot("ap", T + 5, (group, held))])
    found = pool.jobs("JobStatus,ProcId")
    assert found == {"2.0": ["1", "0"], "2.1": ["1", "1"], "3.0": ["5", "0"], "1.0": ["4", "0"]}
    assert list(pool.jobs("Owner", "--from", T + 6)) == ["1.0"]


def test_nothing_private_reaches_the_store_or_a_listing(pool):
    pool.add(ad(Cmd="/bin/hunter2", Args="hunter2", Environment="KEY=hunter2", Nice=-5))
    result = pool.run("jobs", "--attributes", "Cmd,Nice,Typo")
    assert result.out.endswith(",1.0,,-5,\n")
    assert result.err == "note: Cmd is never stored\nnote: none of these jobs has Typo\n"
    with Store.open("data") as store:
        assert "hunter2" not in repr(list(store.jobs("p")))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["jobs", "--constraint", "Owner =="], "--constraint"),
        (["jobs", "--attributes", "a+b"], "not the name of a job attribute"),
        (["jobs", "--from", "2026-02-01", "--to", "2026-01-01"], "ends before it begins"),
        (["usage", "--by", "submiter"], "no job in the range has submiter; give submitter"),
        (["usage", "--by", "Args"], "Args is never stored"),
        (["usage", "--month", "2026-13"], "not a month"),
        (["usage", "--month", "2026-09", "--to", "now"], "not both"),
    ],
)
def test_a_mistake_is_one_line_and_no_output(pool, arguments, message):
    pool.add(ad())
    status, out, error = pool.run(*arguments)
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert message in error


@pytest.mark.parametrize(
    ("missing", "message"),
    [
        ({"QDate": None}, "no QDate"),
        ({"QDate": None, "MyType": None}, "no QDate"),
        ({"ProcId": None, "GlobalJobId": None}, "no ClusterId and ProcId"),
    ],
)
def test_a_job_that_cannot_be_told_from_others_stops_the_import(pool, missing, message):
    assert f"f0:14: this job has {message}" in pool.add(ad(1) + ad(2, **missing)).err
    assert "unknown pool" in pool.run("jobs").err


def test_one_file_may_hold_daemons_and_jobs(pool, caraway):  # noqa: F811
    schedd = f'MyType = "Scheduler"\nName = "ap"\nLastHeardFrom = {T}\nTotalIdleJobs = 0\n\n'
    cut_down = ad(7, 3, MyType=None, ClusterId=None, ProcId=None)
    assert pool.add(schedd + cut_down).out == "Stored 1 sample and 1 job in p.\n"
    assert list(pool.jobs("Owner")) == ["7.3"]
    assert caraway("list").out.endswith("schedd,job\n")


def test_the_api_gives_the_commands_tables(pool, mixed):
    pool.add(mixed / "history.ads")
    with api.open() as data:
        usage, jobs = data.usage("p", "group"), data.jobs("p", "ExitCode == 1", ["Owner", "QDate"])
        assert list(data.jobs("p", "false").columns) == pool.run("jobs").out.split("\n")[0].split(
            ","
        )
    known = {name: row.dropna().to_dict() for name, row in usage.set_index("name").iterrows()}
    assert known == pool.usage("--by", "group")
    [row] = pool.run("jobs", "--constraint", "ExitCode == 1", "--attributes", "Owner,QDate").rows
    jobs["time"] = jobs["time"].dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    assert jobs.astype(str).to_dict("records") == [row]


def test_the_job_files_of_real_sites_are_read(pool, site_files):
    for file in [*site_files.glob("jobs/*"), *site_files.glob("history/*")]:
        assert pool.add(file).status == 0
        assert pool.add(file).out.startswith("Stored 0 jobs in p; ")
    assert pool.run("jobs").status == pool.run("usage").status == 0
