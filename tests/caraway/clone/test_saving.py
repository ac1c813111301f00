"""A clone as a scenario file."""

import re
import tomllib

import pytest

from caraway.clone.cloning import clone_pool
from caraway.clone.pseudonyms import is_htcondors
from caraway.clone.replaying import replay
from caraway.condor.ads.ad import Expression
from caraway.errors import InputError
from caraway.experiments.request.clone_file import saved_clone, scenario_text
from caraway.experiments.request.scenario import builtin_scenario, read_scenario
from caraway.text.source import Source
from caraway.twin.negotiator.preemption import _SHARED
from caraway.twin.schedd.behaviour import MEASURED
from caraway.twin.schedd.requests import OF_HISTORY, OWN_POLICY
from tests.caraway.clone.pools import T, cloned, job, machine, starts, stored
from tests.caraway.twin.pools import make_pool

CAMPUS = tomllib.loads(builtin_scenario("campus").text)
CONFIG = """
CONDOR_ADMIN = hidden@site.org
QUOTA = 1
GROUP_NAMES = physics
GROUP_QUOTA_physics = $(QUOTA)
MATLAB_LIMIT = 1
"""


@pytest.fixture(scope="module")
def clone():
    picky = Expression('Owner != "mallory" && TARGET.Project =!= "Secret \'\'\' Plan"')
    machines = [machine(f"{name}.site.org", Start=picky) for name in ("alpha", "beta", "gamma")]
    jobs = [
        job(1, -99, -90, 300, LastRemoteHost="slot1_1@alpha.site.org"),
        job(2, 0, 0, Requirements=Expression('Machine == "alpha.site.org"')),
        job(3, 30, 30, owner="mallory"),
        job(4, 60, 60, Project="Secret ''' Plan"),
        *(job(5, 400, 400, proc=n, AccountingGroup="physics.ann") for n in (0, 1)),
        *(job(6, 800, 800, proc=n, ConcurrencyLimits="matlab") for n in (0, 1)),
    ]
    return cloned(stored(jobs, {0: machines, 1500: machines[:2]}), 0, 1600, CONFIG)


def read(text):
    return saved_clone(read_scenario(Source("clone.toml", text)))


@pytest.mark.parametrize("anonymise", [False, True])
def test_a_saved_clone_behaves_as_it_did(clone, anonymise):
    again = read(scenario_text(clone, anonymise))
    assert starts(again) == starts(clone) == [210, None, None, 400, 500, 800, 900]
    assert [(s.machines, s.leaves) for s in again.machines] == [
        (s.machines, s.leaves) for s in clone.machines
    ]


def test_no_name_is_left_if_asked_and_no_other_setting_ever(clone):
    names = re.compile(r"(?i)\b(ann|mallory|alpha|beta|site|secret)\b|physics|matlab")
    assert len({found[0].lower() for found in names.finditer(scenario_text(clone))}) == 8
    assert not names.search(scenario_text(clone, anonymise=True))
    assert "hidden" not in scenario_text(clone)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cpus = 1", "cpus = 0", r"clone.toml.*cpus is 0; give 1 to"),
        ("[clone]\n", "[clone]\ncolour = 1\n", "unknown key 'colour'"),
        ("mallory@site.org,100.0", "mallory@site.org,long", "row 3 of the jobs: runtime is 'long'"),
        ("Owner = ", "Owner ", "not of the form Name = value"),
        ("period = [1", "period = [", "its period must begin"),
    ],
)
def test_a_mistake_in_the_file_is_named(clone, old, new, message):
    text = scenario_text(clone)
    assert old in text
    with pytest.raises(InputError, match=message):
        read(text.replace(old, new))


def test_saving_without_names_changes_no_figure_and_keeps_none_anywhere():
    start = Expression('TARGET.IsQuillonJob =?= true || regexp("^(zeb|47)", TARGET.Owner)')
    licences = {"MachineResources": "Cpus Memory Quillon", "Quillon": 1, "Start": start}
    machines = [machine(f"{name}.site.org", 4, **licences) for name in ("gpubox", "other")]
    users = ["47110", "zebedee", "yolanda", "xavier", "wilma", "victor", "ursula"]
    picky = {"Requirements": Expression('regexp("^gpu", Machine)'), "RequestQuillon": 1}
    jobs = [
        job(n, 0, 0, 60 * n, user, proc, IsQuillonJob=n > 3, **(picky if n == 4 else {}))
        for n, user in enumerate(users, 1)
        for proc in range(4)
    ]
    jobs += [job(20 + n, 1, 9, DAGManJobId=19, DAGNodeName="yolanda") for n in range(2)]
    clone = clone_pool(stored(jobs, {0: machines}), "p", T, T + 3000)
    text = scenario_text(clone, anonymise=True)
    assert not re.search("(?i)quillon|gpubox|zeb|" + "|".join(users), text)

    def waits(each, seed):
        timeline = replay(each.spec(seed=seed), each.start, each.period).timeline
        return sorted(timeline.jobs["wait"]), sorted(timeline.batches["turnaround"])

    assert len(set(waits(clone, 0)[0])) > 5
    for seed in range(3):
        assert waits(read(text), seed) == waits(clone, seed)


def test_every_attribute_that_the_twin_gives_a_meaning_keeps_its_name():
    pool = make_pool(CAMPUS["pool"] + CAMPUS["config"], "once +RequestGPUs=1 +MemoryUsage=9")
    pool.advance(70)
    ads = [*pool.queued_job_ads(), *pool.poll("slots")]
    names = {name for ad in ads for name in ad} | OF_HISTORY | OWN_POLICY | MEASURED | _SHARED
    assert {name for name in names if not is_htcondors(name)} == {"HasScratch", "GPUs_DeviceName"}
