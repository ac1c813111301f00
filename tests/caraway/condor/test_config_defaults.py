"""Configs that lean on HTCondor's own defaults. The values are `condor_config_val`'s."""

import pytest

from caraway.condor.config import read_config
from caraway.errors import InputError
from caraway.text.source import Source


def config(text):
    return read_config([Source("pool.conf", text)])


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("SCHEDD_INTERVAL = $(UPDATE_INTERVAL) / 10", 30),
        ("NEGOTIATOR_INTERVAL = $(UPDATE_INTERVAL)", 300),
        ("MAX_JOBS_RUNNING = $(MAX_JOBS_RUNNING) * 2", 20_000),
        ("CLAIM_WORKLIFE = $(ALIVE_INTERVAL) * $(MAX_CLAIM_ALIVES_MISSED)", 1800),
    ],
)
def test_a_macro_that_only_htcondor_defines(line, value):
    read = config(line)
    assert (read.integer(line.split()[0]), read.notes) == (value, [])


def test_an_unset_knob_stays_unset():
    assert config("").text("MAX_JOBS_RUNNING") is None


def test_a_macro_that_nothing_defines_is_named():
    read = config("NEGOTIATOR_INTERVAL = $(SITE_INTERVAL)")
    assert read.integer("NEGOTIATOR_INTERVAL") == 60
    assert "$(SITE_INTERVAL)" in read.notes[0]


@pytest.mark.parametrize("whose", ["DEFAULT", "NICE_USER", "REMOTE"])
def test_a_default_factor_is_not_evaluated(whose):
    read = config(f"{whose}_PRIO_FACTOR = 10*100\nGROUP_PRIO_FACTOR_a = 10*100")
    assert (read.real(f"{whose}_PRIO_FACTOR"), read.real("GROUP_PRIO_FACTOR_a")) == (10, 1000)
    assert "counts as 10" in read.notes[0]
    with pytest.raises(InputError):
        config(f"{whose}_PRIO_FACTOR = high")


def test_the_installers_roles_start_daemons():
    read = config("use ROLE : get_htcondor_central_manager\nuse ROLE : get_htcondor_submit")
    assert read.items("DAEMON_LIST") == ["MASTER", "COLLECTOR", "NEGOTIATOR", "SCHEDD"]
