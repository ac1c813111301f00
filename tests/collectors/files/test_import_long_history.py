"""A history in the long form, whole or spoilt in its middle."""

import io

import pytest

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.reader import read_ads
from caraway.errors import InputError
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.store import Store
from tests.collectors.files.importing import Importer

COUNT = 40


def ad(number, status=4, ending="\n"):
    start = 1_767_225_600 + 1000 * number
    return (
        f'MyType = "Job"\nClusterId = {number}\nProcId = 0\nOwner = "user{number % 3}"\n'
        f'Args = "secret{number}"\nQDate = {start - 5}\nJobStartDate = {start}\nRank = Memory + 1\n'
        f"JobStatus = {status}\nCompletionDate = {start + 700}\nRemoteUserCpu = 1.5\n{ending}"
    )


def history(odd=None, ending="\n"):
    ads = [ad(number, ending=ending) for number in range(1, COUNT + 1)]
    if odd:
        ads.insert(30, odd)
    return "".join(ads)


@pytest.fixture(name="outcome")
def outcome_fixture(tmp_path):
    def outcome(text, before=()):
        with Store.open(str(tmp_path)) as store:
            store.append(before)
            try:
                said = Importer(store).add(text).summary()
            except InputError as error:
                said = str(error)
            return said, list(store.jobs("p")), store.queues("p")

    return outcome


@pytest.mark.parametrize(
    "text",
    [
        history(),
        history().replace("\n", "\r\n"),
        history(ending="*** ProcId = 0\n"),
        history(ad(3)),
    ],
    ids=["plain", "windows", "banners", "repeated"],
)
def test_each_job_is_stored_once_without_its_arguments(outcome, text):
    _, jobs, _ = outcome(text)
    assert [job.record.id.cluster for job in jobs] == list(range(1, COUNT + 1))
    assert jobs[0].ad["Rank"] == Expression("Memory + 1")
    assert "Args" not in jobs[0].ad


def test_a_fault_is_named_by_its_line_and_nothing_is_stored(outcome):
    said, jobs, _ = outcome(history("Owner = \n"))
    assert said.startswith(f"f1:{30 * 12 + 1}: the value of Owner is cut off")
    assert not jobs


def test_a_simulated_pool_refuses_it_at_the_first_ad(outcome):
    sampled = Batch(PoolInfo("p", "simulated", "p"), polls=[Poll(1000, True, 0.1)])
    said, jobs, _ = outcome(history(), before=[sampled])
    assert said.startswith("f1:1: p is a simulated pool")
    assert not jobs


@pytest.mark.parametrize(
    "value",
    [
        "007",
        "-3",
        "1_0",
        "1 2",
        "12 \r",
        "9" * 18,
        "9" * 19,
        "٣",
        "",
        "0.50",
        "1.",
        '""',
        '"a b"',
        '"a"b"',
        '"a\\"',
        '"é"',
    ],
)
def test_a_value_reads_the_same_once_its_attribute_is_known(value):
    def last(text):
        try:
            return repr([*read_ads("f", io.BytesIO(text.encode()))][-1].ad)
        except InputError as error:
            return str(error)

    assert last(f"Cpus = 1\n\nCpus = {value}\n\n") == last(f"Disk = 1\n\nCpus = {value}\n\n")
