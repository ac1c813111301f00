"""Jobs as -af and -long:new print them, and files that are not for importing."""

import pytest

from caraway.errors import InputError
from tests.collectors.files.importing import importer_fixture  # noqa: F401

T = 1_790_000_000
JOBS = [
    {"ClusterId": n, "ProcId": 0, "Owner": owner, "QDate": T, "JobStartDate": T + 60}
    | {"CompletionDate": T + 3660, "RequestCpus": cpus, "RemoteWallClockTime": 3600.0}
    | {"JobStatus": 4}
    for n, owner, cpus in [(1, "ann", 8), (2, "1007", 2)]
]


def table(separator, jobs=JOBS):
    rows = [jobs[0].keys(), *(job.values() for job in jobs)]
    return "".join(separator.join(f"{cell:<12}" for cell in row) + "\n" for row in rows)


def new_form(between, more=""):
    ads = (
        between.join(["[", *(f"{k} = {v!r};".replace("'", '"') for k, v in job.items()), more, "]"])
        for job in JOBS
    )
    return "{\n" + "\n,\n".join(ads) + "\n}\n"


def core_hours(importer):
    totals = importer.store.usage("p", "owner").totals()
    return {name: each.core_seconds / 3600 for name, each in totals.items()}


@pytest.mark.parametrize(
    "text",
    [
        *map(table, [" ", ", ", "\t", ";"]),
        "\n\n-- Schedd: ap : <10.0.0.1:9618>\n" + table(" "),
        table(";").replace(str(T + 60), "2026-09-21 14:14:20").replace("3600.0", "3600,0"),
        new_form(" "),
        new_form("\n  "),
        new_form(" ", r'Note = "a;] \"b\\"; Stats = [ A = 1; B = { 2,3 } ]'),
    ],
)
def test_every_form_gives_the_same_usage(importer, text):
    importer.add(text)
    assert core_hours(importer) == {"ann": 8, "1007": 2}


@pytest.mark.parametrize("owner", ["", "ann lee"])
def test_spaced_columns_that_have_shifted_are_refused(importer, owner):
    with pytest.raises(InputError, match=r"f1:2: .* as -af:ht does"):
        importer.add(table(" ", [JOBS[0] | {"Owner": owner}]))


def test_strings_that_have_lost_their_quotes_are_refused(importer):
    with pytest.raises(InputError, match=r"f1:1: Owner = ann has no quotes.*-af:r"):
        importer.add("".join(f"{name} = {value}\n" for name, value in JOBS[0].items()) + "\n")


def test_the_new_form_may_not_be_cut_off(importer):
    with pytest.raises(InputError, match="f1:4: the ad is cut off"):
        importer.add(new_form(" ")[:-20])


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('executable = run.sh\n+Site = "a"\nqueue 100\n', "a submit file"),
        ('[\n  Type = "DagStatus";\n  NodesDone = 1; /* one */\n]\n', "node status file"),
        ('{\n "client":"condor_dagman",\n "jobs":4\n}\n', "metrics file"),
        ("JOB A a.sub\nJOB B b.sub\nPARENT A CHILD B\n", "a DAG file"),
        ("01/02/26 10:00:00 ** condor_schedd STARTING UP\n", "log"),
        ('{"colour": "red"}', "no MyType or Name"),
    ],
)
def test_another_file_is_told_which_are_imported(importer, text, told):
    with pytest.raises(InputError, match=f"{told}.*; Caraway imports what condor_status"):
        importer.add(text)
