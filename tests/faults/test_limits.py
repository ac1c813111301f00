"""Input far past a limit is refused in one line, under a cap on memory and time."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from tests.faults import capped

SCHEDD = 'MyType = "Scheduler"\nName = "s"\nMyCurrentTime = {}\n{} = 1\n\n'
DOUBLING = "M0 = 1\n" + "".join(f"M{n + 1} = $(M{n})+$(M{n})\n" for n in range(60))
DEEP = 100_000

CASES = {
    "macro expansion": ("simulate --config file", DOUBLING + "NUM_CPUS = $(M60)", "limit"),
    "nested expression": (
        "simulate --config file",
        f"NUM_CPUS = {'(' * DEEP}1{')' * DEEP}",
        "whole number",
    ),
    "nested JSON": (
        "import file --data data",
        '[{"A": ' + "[" * DEEP + "]" * DEEP + "}]",
        "32 levels",
    ),
    "nested XML": ("import file --data data", '<classads><c><a n="A">' + "<l>" * DEEP, "32 levels"),
    "attributes": (
        "import file --data data",
        "".join(SCHEDD.format(1_800_000_000 + n, f"A{n}") for n in range(30_000)),
        "up to 20,000",
    ),
    "jobs": ("simulate --workload file --duration 1d", "steady rate=5000 runtime=1", "20,000,000"),
    "polls": ("compare --vary NUM_CPUS=1,2 --duration 300d", "", "limit"),
    "duration": ("simulate --duration 1000d", "", "400 days"),
}


@pytest.fixture(scope="module")
def process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), capped.cap) as process:
        yield process


@pytest.mark.parametrize(("command", "text", "words"), CASES.values(), ids=CASES)
def test_it_is_refused_with_the_limit(process, tmp_path, command, text, words):
    (tmp_path / "file").write_text(text)
    status, errors = process.submit(capped.run_in, tmp_path, command.split()).result()
    [line] = errors.splitlines()
    assert status == 1
    assert words in line
