"""`why --submit`: jobs that are not in a queue yet."""

import json

import pytest

from caraway.errors import InputError
from caraway.text.source import Source, read_source
from caraway.why.submit import why_submit
from dashboard.cli.main import run
from tests.caraway.why.pools import job, partitionable, pool_fixture  # noqa: F401

ANYWHERE = "requirements = Arch =!= undefined && OpSys =!= undefined\n"
DRY_RUN = """Dry-Run job(s)
ClusterId=1
Owner=undefined
JobUniverse=5
RequestCpus=1
RequestMemory=1024
Requirements=(TARGET.Memory >= RequestMemory)
ProcId=0
JobStatus=1
.
ProcId=1
JobStatus=1
RequestMemory=99999
.
ProcId=2
JobStatus=1
.
3 job(s) dry-run to cluster 1.
"""


@pytest.fixture
def asked(pool):
    pool.add(partitionable("n.x", OpSys="LINUX", HasFileTransfer=True))

    def ask(source):
        source = Source("a.sub", source) if isinstance(source, str) else source
        report = why_submit(pool.store, "p", source, "ann")
        return sorted((each.cause, each.group.size) for each in report.explanations)

    return ask


@pytest.fixture
def bindings():
    pytest.importorskip("htcondor2")


@pytest.mark.parametrize("text", [DRY_RUN, DRY_RUN.replace("\n", "\r\n").replace("=", " = ", 4)])
def test_a_dry_run_gives_each_job_its_clusters_attributes(asked, text):
    assert asked(text) == [("next-cycle", 2), ("too-large", 1)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("queue 10", [("busy", 2), ("next-cycle", 8)]),
        ("request_memory = $(m)\nqueue 2 m in (1GB, 17GB)", [("next-cycle", 2), ("too-large", 2)]),
        ("request_cpus = $(n)\nqueue n from (\n 2\n 9\n)", [("next-cycle", 1), ("too-large", 1)]),
        ("queue\n# more\nrequest_gpus = \\\n 1\nqueue 3", [("next-cycle", 1), ("too-large", 3)]),
        (
            '+Site = "a"\nrequirements = $(requirements) && MY.Site == "b"\nqueue',
            [("requirements", 1)],
        ),
        ("container_image = docker://a/b\nqueue", [("requirements", 1)]),
    ],
)
def test_a_submit_file_is_expanded(bindings, asked, text, expected):
    assert asked(ANYWHERE + text) == expected


def test_items_are_read_from_beside_the_file(bindings, asked, tmp_path):
    (tmp_path / "sizes").write_text("1\n9\n")
    (tmp_path / "a.sub").write_text(f"{ANYWHERE}request_cpus = $(n)\nqueue n from sizes\n")
    assert asked(read_source(tmp_path / "a.sub")) == [("next-cycle", 1), ("too-large", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "include command : {touch}\nqueue",
        "include : {touch} |\nqueue",
        "queue n from {touch} |",
        "it = {touch} |\nqueue n from $(it)",
    ],
)
def test_nothing_that_a_submit_file_names_is_run(bindings, asked, tmp_path, text):
    (tmp_path / "a.sub").write_text(text.format(touch=f"touch {tmp_path}/ran"))
    with pytest.raises(InputError, match=r"a\.sub:[12]: .*-dry-run"):
        asked(read_source(tmp_path / "a.sub"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [("executable = a", "queues no job"), ("requirements = (\nqueue", "a.sub:2: requirements")],
)
def test_a_bad_submit_file_is_refused_with_the_cause(bindings, asked, text, message):
    with pytest.raises(InputError, match=message):
        asked(text)


def test_the_command_says_where_behind_the_queue_and_as_of_when(pool, asked, tmp_path, capsys):
    pool.add([job(f"1.{proc}") for proc in range(7)])
    (tmp_path / "dry").write_text(DRY_RUN)
    where = ["--pool", "p", "--data", str(tmp_path / "data"), "--submit", str(tmp_path / "dry")]
    assert run(["why", *where, "ann", "--json"]) == 0
    printed = capsys.readouterr()
    first, second, _ = json.loads(printed.out)
    assert [(each["cause"], each["count"]) for each in (first, second)] == [
        ("next-cycle", 1),
        ("busy", 1),
    ]
    assert first["summary"].endswith("It could run on n.x.")
    assert "as of 2027-01-15T08:00:00Z" in printed.err
