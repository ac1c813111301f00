"""The short cut through a large history gives what the usual reader gives."""

import io
import itertools
import pickle
import shutil
import sys

import psutil
import pytest

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.reader import read_ads
from caraway.errors import InputError
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.store import Store
from collectors.files import long_history
from tests.collectors.files.importing import Importer
from tests.pausing import read_with_pauses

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
def outcome_fixture(tmp_path_factory, monkeypatch):
    def outcome(text, piece_bytes, alone=1000, before=()):
        monkeypatch.setattr(long_history, "PIECE_BYTES", piece_bytes)
        monkeypatch.setattr(long_history, "PIECES_READ_ALONE", alone)
        with Store.open(str(tmp_path_factory.mktemp("data"))) as store:
            store.append(before)
            try:
                said = Importer(store).add(text).summary()
            except InputError as error:
                said = str(error)
            return said, list(store.jobs("p")), store.queues("p")

    return outcome


@pytest.fixture(name="packed")
def packed_fixture(monkeypatch):
    """The clusters that this process has packed by the short cut."""
    found, pack = [], long_history.pack_jobs

    def note(jobs):
        found.extend(job.record.id.cluster for job in jobs)
        return pack(jobs)

    monkeypatch.setattr(long_history, "pack_jobs", note)
    return found


@pytest.mark.parametrize(
    "text",
    [
        history(),
        history().replace("\n", "\r\n"),
        history(ending="*** ProcId = 0\n"),
        history(ending="*** ProcId = 0\n")[:-40],
        history()[:-1],
        history()[:-30],
        history(ad(3).replace("Memory", "Disk")),
        history(ad(99, status=1)),
        history(ad(99).replace("ProcId = 0\n", "")),
        history(ad(10**12)),
        history(ad(99).replace("1.5", "1,5")),
        history('MyType = "Unheard"\n\n'),
        history("000 (1.0.0) 2026-01-01 00:00:00 Job submitted\n"),
        history("\n-- Schedd: ap2\n# a comment\n"),
        history("A title\n"),
    ],
    ids=itertools.count(),
)
@pytest.mark.parametrize("piece_bytes", [1, 700])
def test_it_stores_and_says_what_the_usual_reader_does(outcome, packed, text, piece_bytes):
    usual = outcome(text, len(text))
    assert not packed
    assert outcome(text, piece_bytes) == usual
    assert len(packed) > COUNT / 2


def test_a_second_process_takes_half_of_the_pieces_and_ends(outcome, packed):
    children = psutil.Process().children()
    said, jobs, _ = outcome(history(), 1, alone=0)
    assert packed == list(range(2, COUNT, 2))
    assert psutil.Process().children() == children
    assert said == "Stored 40 jobs in p."
    assert jobs[0].ad["Rank"] == Expression("Memory + 1")
    assert "Args" not in jobs[0].ad
    assert jobs == outcome(history(), 10**6)[1]


def test_a_second_process_that_is_paused_at_a_full_pipe_answers_in_full(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with long_history._SecondProcess() as second:
        second.give("".join(map(ad, range(1, 2001))).encode())
        second._process.stdin.close()
        assert pickle.loads(read_with_pauses(second._process))[1] == 2000 * 12


@pytest.mark.parametrize(
    "program", ["/no/such/python", shutil.which("false")], ids=["none", "dies"]
)
def test_one_process_does_it_all_if_the_second_fails(outcome, packed, monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    assert outcome(history(), 1, alone=0) == outcome(history(), 10**6)
    assert sorted(packed) == list(range(1, COUNT))


def test_a_fault_is_named_by_its_line_and_nothing_is_stored(outcome):
    said, jobs, _ = outcome(history("Owner = \n"), 700)
    assert said.startswith(f"f1:{30 * 12 + 1}: the value of Owner is cut off")
    assert not jobs


def test_a_simulated_pool_refuses_it_at_the_first_ad(outcome):
    sampled = Batch(PoolInfo("p", "simulated", "p"), polls=[Poll(1000, True, 0.1)])
    said, jobs, _ = outcome(history(), 700, before=[sampled])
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
