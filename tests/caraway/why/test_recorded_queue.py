"""A real pool in which each cluster waits for another reason: see its cases.csv."""

import csv
import json

import pytest

from caraway.errors import InputError
from dashboard.cli.main import run
from tests.caraway.why.pools import pool_fixture  # noqa: F401

CAUSE_OF_CASE = {
    "held": "held",
    "more memory than any": "too-large",
    "more GPUs than any": "too-large",
    "Requirements": "requirements",
    "late materialization": "requirements",
    "START": "start",
    "concurrency limit": "concurrency-limit",
    "quota": "quota",
    "some are busy": "busy",
}
EVERY_FILE = [
    "autoclusters.ads",
    "factories.ads",
    "EventLog",
    "history",
    "history.ads",
    "userprio.txt",
]


@pytest.fixture
def folder(recordings):
    return recordings / "mixed-queue"


@pytest.fixture
def expected(folder):
    causes = {}
    for row in csv.DictReader((folder / "cases.csv").read_text().splitlines()):
        cause = next((c for words, c in CAUSE_OF_CASE.items() if words in row["case"]), None)
        existing = 2 if "2 of 50" in row["case"] else int(row["jobs"])
        procs = range("one runs" in row["case"], existing)
        causes |= {f"{row['cluster']}.{proc}": cause for proc in procs if cause}
    assert len(causes) == 16 + 4, "as condor_q counted idle and held jobs"
    return causes


@pytest.fixture
def mixed(pool, folder):
    return pool.add(folder / "queue.ads", folder / "status-any.ads")


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    "files",
    [
        ["queue.ads", "status-any.ads"],
        ["status-any.ads", "queue.ads", *EVERY_FILE],
        [*EVERY_FILE, "queue.ads", "status-any.ads"],
    ],
)
def test_every_case_gets_its_true_cause(pool, folder, expected, files, together):
    paths = [folder / name for name in files]
    for some in [paths] if together else [[path] for path in paths]:
        pool.add(*some)
    assert pool.causes() == expected
    assert pool.why().notes == []


def test_autoclusters_alone_settle_only_what_can_never_run(pool, folder, expected):
    pool.add(*(folder / name for name in ("autoclusters.ads", "factories.ads", "status-any.ads")))
    causes = pool.causes()
    never = {job: c for job, c in expected.items() if c in ("too-large", "requirements", "start")}
    assert {job: cause for job, cause in causes.items() if cause != "unknown"} == never
    assert pool.only("19.0").evidence["to_come"] == 48
    assert "autoclusters" in pool.why().notes[0]


@pytest.mark.parametrize(
    ("job", "advice"),
    [
        ("12.1", "With 16 GiB of memory instead of 32 GiB, 1 slot fits."),
        ("13.0", "`OpSysMajorVer` is 12 on 1 slot."),
        ("14.0", "No slot has `HasCVMSF`; did you mean `HasCvmfs`?"),
        ("16.0", "With 2 GPUs instead of 4 GPUs, 1 slot fits."),
        ("17.2", "MATLAB_LIMIT"),
        ("18.1", "GROUP_QUOTA_chem"),
        ("20.0", "With 6 cores instead of 8 cores, 1 slot fits now."),
    ],
)
def test_the_remedy_says_what_would_help(mixed, job, advice):
    assert advice in mixed.only(job).remedy


def test_the_evidence_counts_slots_clause_by_clause(mixed):
    evidence = mixed.only("13.0").evidence
    passed = {each["clause"]: each["slots"] for each in evidence["requirements"]}
    assert (passed["TARGET.HasCvmfs"], passed["TARGET.OpSysMajorVer == 3"]) == (1, 0)
    quota = mixed.only("18.1").evidence
    assert (quota["fit_when_empty"], quota["fit_now"]) == (1, 1)
    assert quota["quota"] == {"group": "chem", "quota": 1, "used": 1, "accepts_surplus": False}


def test_holds_are_told_in_words_and_without_paths(mixed):
    summaries = [each.summary for each in mixed.why("carol").explanations]
    assert "input files" in summaries[0]
    assert "periodic_hold" in summaries[1]
    assert "/nonexistent" not in json.dumps(mixed.only("6.0").as_json())


@pytest.mark.parametrize("name", ["physics.alice@example.org", "physics.alice", "Alice", "physics"])
def test_a_submitter_is_found_by_any_of_its_names(mixed, name):
    assert mixed.only(name).jobs == ["20.0"]


def test_a_job_that_does_not_wait_is_said_not_to(mixed, folder):
    mixed.add(folder / "history")
    assert mixed.why("17.0")[1:] == ([], ["17.0 is running"])
    assert "last seen completed" in mixed.why("3.1").notes[0]
    assert mixed.only("19.30").jobs == ["19.0", "19.1"]
    with pytest.raises(InputError, match=r"99\.0 is not in the queue"):
        mixed.why("99.0")
    with pytest.raises(InputError, match="unknown submitter 'nobody'"):
        mixed.why("nobody")
    with pytest.raises(InputError, match="first queue of p is of 2026-12-26T11:06:50Z"):
        mixed.why(at=1_700_000_000)


def test_the_command_prints_json_and_text(mixed, tmp_path, capsys):
    where = ["--pool", "p", "--data", str(tmp_path / "data")]
    assert run(["why", *where, "grace", "--json"]) == 0
    [found] = json.loads(capsys.readouterr().out)
    assert list(found) == ["jobs", "count", "submitter", "cause", "summary", "evidence", "remedy"]
    assert (found["count"], found["evidence"]["to_come"]) == (2, 48)
    assert run(["why", *where, "17.1"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("2 jobs of erin@example.org (17.1 17.2): concurrency-limit\n")
    assert "Limit matlab" in text


def test_an_owner_who_is_no_submitter_means_all_the_jobs_that_they_own(mixed):
    assert mixed.why("pooluser").explanations == mixed.why().explanations
