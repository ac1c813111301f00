"""Input past a limit is refused with the limit named, and an import then stores nothing."""

import pytest

from caraway.errors import InputError
from caraway.experiments.commands import simulate_csv
from caraway.experiments.plan import pools as plan
from caraway.experiments.plan.pools import plan_pools
from caraway.experiments.plan.run_plan import RunRequest
from caraway.experiments.request import scenario
from caraway.experiments.request.options import PoolOptions
from caraway.limits import MAX_LINE_BYTES, MAX_WORKLOAD_ATTRIBUTES
from caraway.text import source, tables, toml
from caraway.text.source import Source, read_source
from caraway.twin.workload import read_workload
from collectors.files import importer as files
from collectors.files import slot_snapshots, spelling
from tests.collectors.files.importing import importer_fixture  # noqa: F401

SAMPLES = "time,pool,kind,name,A,B\n" + "".join(f"2026-03-04,{p},schedd,s,1,2\n" for p in "abc")
SLOTS = "".join(f'MyType = "Machine"\nName = "{n}"\nLastHeardFrom = 1800000000\n\n' for n in "abc")


@pytest.mark.parametrize(
    ("module", "limit", "text"),
    [
        (files, "MAX_POOLS_PER_IMPORT", SAMPLES),
        (spelling, "MAX_ATTRIBUTE_NAMES", SAMPLES),
        (tables, "MAX_COLUMNS", SAMPLES),
        (slot_snapshots, "MAX_SLOTS", SLOTS),
    ],
    ids=["pools", "attributes", "columns", "slots"],
)
def test_an_import_past_a_limit_stores_nothing(importer, monkeypatch, module, limit, text):
    with monkeypatch.context() as patch:
        patch.setattr(module, limit, 2)
        with pytest.raises(InputError, match="limit of 2 "):
            importer.add(text, pool=None)
    assert importer.store.pools() == []
    assert importer.add(text, pool=None).stored


def test_an_endless_line_of_a_csv_is_refused(importer):
    with pytest.raises(InputError, match="f1:5: longer than the limit of 1 MiB"):
        importer.add(SAMPLES + "9" * MAX_LINE_BYTES, pool=None)


def test_a_file_is_read_up_to_its_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(source, "MAX_SOURCE_BYTES", 2**20)
    path = tmp_path / "file"
    path.write_text("#" * 2**20)
    assert len(read_source(path).text) == 2**20
    path.write_text("#" * (2**20 + 1))
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_source(path)


def test_a_workload_with_too_many_columns_is_refused():
    columns = ",".join(f"A{n}" for n in range(MAX_WORKLOAD_ATTRIBUTES + 1))
    with pytest.raises(InputError, match="limit of 200 attribute columns"):
        read_workload(Source("jobs", f"time,submitter,runtime,{columns}\n0,a,1\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * (toml.MAX_TOML_CHARACTERS + 1), "limit of 20,000,000 characters"),
        ("[[variant]]\n" * 7, "7 variants, and the limit is 6"),
        ("[[chart]]\n" * 13, "13 charts, and the limit is 12"),
    ],
    ids=["nesting", "size", "variants", "charts"],
)
def test_a_scenario_past_a_limit_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        scenario.read_scenario(Source("mine.toml", text))


def test_too_many_events_are_refused():
    with pytest.raises(InputError, match="limit of 10,000"):
        plan_pools(PoolOptions(events=("1:restart",) * (plan.MAX_LISTED_OPTIONS + 1)))


def test_too_many_jobs_to_list_are_refused_before_the_run():
    options = PoolOptions(workloads=(Source("jobs", "steady rate=1000"),))
    with pytest.raises(InputError, match="limit for listing jobs is 2,000,000"):
        next(simulate_csv(RunRequest(options, 3600, kinds=("job",)), print, print))
