"""A clone as a scenario file."""

import re

import pytest

from caraway.condor.ads.ad import Expression
from caraway.errors import InputError
from caraway.experiments.request.clone_file import saved_clone, scenario_text
from caraway.experiments.request.scenario import read_scenario
from caraway.text.source import Source
from tests.caraway.clone.pools import cloned, job, machine, starts, stored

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
