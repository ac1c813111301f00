"""No job's Requirements may cost much time or memory. The clock here ticks when it is read."""

import itertools
import random
from contextvars import ContextVar

import pytest

from caraway.analysis.jobs.listing import JobListing, JobQuery
from caraway.clone.reading.job_attributes import CarriedAttributes
from caraway.condor.ads.ad import Expression
from caraway.condor.classad import TOO_COSTLY, budget, examine
from caraway.errors import InputError
from caraway.ingest.machines import snapshot_of
from caraway.why.matching.matcher import Matcher, WaitingJob
from caraway.why.matching.slot_table import SlotTable
from tests.caraway.why.pools import T, job, pool_fixture, static  # noqa: F401

# E has 90,000 characters.
GROWING = {"A": "1+1+1+1+1+"} | {
    name: Expression(f"strcat({','.join([part] * times)})")
    for name, part, times in (("B", "A", 10), ("C", "B", 10), ("D", "C", 10), ("E", "D", 9))
}
SLOTS = [static(f"n{n}", KFlops=n) for n in range(200)]


@pytest.fixture
def clock(monkeypatch):
    ticks = itertools.count(1)
    monkeypatch.setattr(budget, "thread_time", lambda: next(ticks) / 500)
    monkeypatch.setattr(budget, "_exempt", ContextVar("exempt", default=0.0))
    return ticks


@pytest.mark.parametrize(
    "text",
    [
        "eval(strcat(E, 1)) > 0",
        'countMatches(countMatches(size(split(E, "+")) > 0, L) > 0, L) > 0',
        'regexp("(1|\\+)*(?=.*+x)", E)',
    ],
)
def test_one_evaluation_is_bounded(text):
    records = Expression("{" + ",".join(f"[n={n}]" for n in range(60)) + "}")
    assert examine(text, GROWING | {"L": records}).unsettled == [TOO_COSTLY]


def test_a_costly_job_is_unknown_and_its_neighbours_are_explained(pool, clock):
    costly = "false && size(strcat(E, TARGET.KFlops)) > 0"
    jobs = [job(f"{n}.0", "eve", f"{costly} - {n}", **GROWING) for n in range(1, 21)]
    pool.add(SLOTS, [*jobs, job("30.0", "fay")])
    *eves, fays = pool.why().explanations
    assert {each.cause for each in eves} == {"unknown"}
    assert "more time or memory" in eves[0].summary
    assert fays.cause == "next-cycle"
    assert next(clock) < 3 * 500


LISTS = (
    'TARGET.Machine =!= "{0}"',
    '"{0}" != Machine',
    "Machine =!= MY.Last",
    "Machine =!= Absent",
    '!(Machine == "{0}" || Machine =?= "{1}")',
    '!member(Machine, {{"{0}", "{1}"}})',
    '!stringListMember(TARGET.Machine, "{0}, {1}")',
    'stringListIMember(TARGET.Machine, "{0},{1}")',
)
NOT_LISTS = ('Machine == "{0}" || size(Machine) == 3', 'Machine == "{0}" || Short', "Machine == It")


@pytest.mark.parametrize("form", LISTS + NOT_LISTS)
def test_a_list_of_machines_is_cheap_and_right(form, clock):
    chance = random.Random(form)
    table = SlotTable.free_now(snapshot_of(T, SLOTS))
    for _ in range(5):
        names = [chance.choice("nN") + str(chance.randrange(220)) for _ in range(3)]
        clause, matcher, before = form.format(*names), Matcher(table, T), next(clock)
        ad = {"Last": names[2], "Short": Expression("size(TARGET.Machine) == 2")}
        ad["It"] = Expression("TARGET.Machine")
        with budget.Budget(100):
            rows = matcher.passing(clause, WaitingJob(ad)).sure
        assert form in NOT_LISTS or next(clock) - before < 12
        expected = [examine(clause, ad, table.ad(row)).holds for row in range(table.size)]
        assert list(table.flags(rows)) == expected, clause


def test_a_costly_constraint_is_refused(pool, clock):
    pool.add([job(f"{n}.0", **GROWING) for n in range(1, 400)])
    query = JobQuery("p", " + ".join(["size(E)"] * 15) + " > ClusterId")
    with pytest.raises(InputError, match="too long to evaluate"):
        list(JobListing(pool.store, query, T).rows())


def test_a_clone_leaves_out_costly_requirements():
    carried = CarriedAttributes(())
    costly = GROWING | {"Requirements": Expression("false && size(strcat(E, KFlops)) > 0")}
    assert "Requirements" not in carried.of(costly, 0)
    assert "Requirements" in carried.of({"Requirements": Expression("KFlops > 0")}, 0)
    assert carried.costly == 1


def test_shared_work_is_charged_to_no_budget(clock):
    with budget.Budget(1):
        with budget.free_of_charge():
            for _ in range(5000):
                next(clock)
        assert examine("true").holds
        for _ in range(500):
            next(clock)
        with pytest.raises(budget.OverBudgetError):
            examine("true")
