"""Every benchmark runs, at a tiny size. Each checks its own answers as it goes."""

import math
import pkgutil
from importlib import import_module

import pytest

import benchmarks
from benchmarks import large_site
from benchmarks.__main__ import NAMES
from benchmarks.support.measuring import MissingProgramError

# One trial of why_real waits minutes for real negotiation cycles.
QUICK = [name for name in NAMES if name != "why_real"]
MARKS = {"serving": pytest.mark.browser, "schedd_cost": pytest.mark.real}


def test_no_benchmark_is_left_out_of_the_tables():
    found = {each.name for each in pkgutil.iter_modules(benchmarks.__path__)}
    assert found - {"__main__", "result", "support"} == set(NAMES)


@pytest.mark.parametrize("name", [pytest.param(n, marks=MARKS.get(n, ())) for n in QUICK])
def test_a_benchmark_gives_figures(name, monkeypatch):
    # Each page takes a process of its own. The long suite draws them all.
    few = {page: large_site.PAGES[page] for page in ("Overview", "A waiting job")}
    monkeypatch.setattr(large_site, "PAGES", few)
    monkeypatch.setattr(large_site, "CROWDED", ["Overview"])
    gives_figures(name)


@pytest.mark.long
def test_the_large_site_draws_every_page():
    gives_figures("large_site")


def gives_figures(name):
    try:
        results = list(import_module(f"benchmarks.{name}").run(0.004))
    except MissingProgramError as error:
        pytest.skip(str(error))
    assert results
    for result in results:
        assert math.isfinite(result.value), result
        assert result.work in result.row(judged=True)
