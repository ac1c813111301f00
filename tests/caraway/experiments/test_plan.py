"""From pool options and scenario files to simulated pools."""

import contextlib
import pickle
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.errors import InputError
from caraway.experiments.plan.pools import plan_pools
from caraway.experiments.request.options import PoolOptions
from caraway.experiments.request.scenario import builtin_scenario, find_scenario, read_scenario
from caraway.text.source import Source, decode

SCENARIO = '''name = "mine"
duration = "1h"
config = """
NUM_CPUS = 8
NEGOTIATOR_INTERVAL = 10
"""
workload = "once submitter=bob"
events = ["2m:restart"]

[[variant]]
name = "quick"
role = "remedy"
config = "NEGOTIATOR_INTERVAL = 1"
'''


def plan(**options):
    return plan_pools(PoolOptions(**options))


def mine(text=SCENARIO):
    return decode("mine.toml", text.encode())


def quanta(pools):
    return {pool.info.name: pool.spec.config.integer("STATISTICS_WINDOW_QUANTUM") for pool in pools}


def test_no_options_give_the_sawtooth():
    pools = pickle.loads(pickle.dumps(plan()))
    assert quanta(pools) == {f"sim:sawtooth:quantum-{n}": n for n in (20, 10, 1)}
    assert pools[2].info.config_lines.splitlines() == [
        "STATISTICS_TO_PUBLISH = SCHEDD:2 DC:2",
        "STATISTICS_WINDOW_SECONDS = 60",
        "STATISTICS_WINDOW_QUANTUM = 1",
    ]


def test_vary_replaces_the_variants_and_beats_set():
    pools = plan(
        varies=("statistics_window_quantum = 30, 5,30",), sets=("STATISTICS_WINDOW_QUANTUM=2",)
    )
    assert quanta(pools) == {f"sim:sawtooth:STATISTICS_WINDOW_QUANTUM={n}": n for n in (30, 5)}


def test_two_varied_knobs_make_a_grid():
    pools = plan(varies=("NUM_CPUS=1,2", "statistics_window_quantum=30,5"))
    found = [(pool.spec.config.integer("NUM_CPUS"), *quanta([pool]).values()) for pool in pools]
    assert found == [(1, 30), (1, 5), (2, 30), (2, 5)]
    assert pools[1].info.name == "sim:sawtooth:NUM_CPUS=1,STATISTICS_WINDOW_QUANTUM=5"
    assert pools[1].info.label == "NUM_CPUS = 1, quantum 5 s"


def test_a_knob_varied_twice_takes_all_its_values():
    pools = plan(varies=("NUM_CPUS=1,2", "num_cpus=2,3"))
    assert [pool.spec.config.integer("NUM_CPUS") for pool in pools] == [1, 2, 3]


def test_several_workloads_are_merged_in_time_order():
    listed = Source("a", "time,submitter,runtime\n0,alice,5\n20,alice,5\n")
    (pool,) = plan(workloads=(listed, Source("b", "once start=10 submitter=bob")))
    jobs = [job[:2] for job in pool.spec.workload.submissions(0)]
    assert jobs == [(0, "alice"), (10, "bob"), (20, "alice")]


def test_the_lines_to_copy_are_those_that_ran():
    own = (Source("config", "Q = 15\nSTATISTICS_WINDOW_QUANTUM = $(Q)"),)
    (pool,) = plan(scenario=builtin_scenario("sawtooth"), configs=own, varies=("NUM_CPUS=2",))
    quantum_lines = [line for line in pool.info.config_lines.splitlines() if "QUANTUM" in line]
    assert quantum_lines == ["STATISTICS_WINDOW_QUANTUM = 15"]


def test_values_with_commas_are_varied_between_semicolons():
    pools = plan(varies=("GROUP_NAMES=a,b;c",))
    assert [pool.spec.config.items("GROUP_NAMES") for pool in pools] == [["a", "b"], ["c"]]


def test_a_variant_beats_config_files_and_set_beats_it_in_its_label_too():
    stock = (Source("stock", "STATISTICS_WINDOW_QUANTUM = 240"),)
    pools = plan(scenario=builtin_scenario("sawtooth"), configs=stock)
    assert list(quanta(pools).values()) == [20, 10, 1]
    pools = plan(sets=("STATISTICS_WINDOW_QUANTUM=5",))
    assert set(quanta(pools).values()) == {5}
    assert pools[0].info.label == "quantum-20 with STATISTICS_WINDOW_QUANTUM = 5"


def test_a_variant_whose_name_no_longer_fits_gets_a_note():
    assert plan(sets=("NUM_CPUS=8",))[0].notes == []
    [note] = plan(sets=("STATISTICS_WINDOW_QUANTUM=5",))[0].notes
    assert note.endswith("is now quantum-20 with STATISTICS_WINDOW_QUANTUM = 5")


def test_a_config_alone_gets_htcondors_defaults_and_a_stated_workload():
    (pool,) = plan(configs=(Source("c", "LOG = /x"),))
    assert quanta([pool]) == {"sim:custom:default": 240}
    assert pool.ignored == ["LOG"]
    assert pool.notes == ["No workload was given, so alice submits a job of 2 s every second"]


def test_the_default_workload_could_fill_the_pool_from_any_group():
    (pool,) = plan(configs=(Source("c", "GROUP_NAMES = a, a.b"),), sets=("SIM_MACHINES=10",))
    first = islice(pool.spec.workload.submissions(0), 2)
    assert [job[:4] for job in first] == [(0, "a.user", 3600, 40), (0, "a.b.user", 3600, 40)]


def test_a_change_that_a_prefixed_setting_hides_gets_a_note():
    configs = (Source("c", "SCHEDD.SCHEDD_INTERVAL = 9"),)
    note = plan(configs=configs, varies=("SCHEDD_INTERVAL=5",))[0].notes[0]
    assert note.startswith("c:1: SCHEDD.SCHEDD_INTERVAL wins")


def test_factors_and_events_add_to_the_scenarios_and_a_workload_replaces_it():
    (pool,) = plan(
        scenario=mine(),
        events=("0:01:00:Remove",),
        setfactors=("a.u1 = 2.5",),
        workloads=(Source("w", "once submitter=eve"),),
    )
    assert pool.spec.events == ((60, "remove"), (120, "restart"))
    assert pool.spec.setfactors == (("a.u1", 2.5),)
    assert [job.submitter for job in pool.spec.workload.submissions(0)] == ["eve"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sets": ("NUM_CPUS",)}, "'NUM_CPUS': .*KNOB=VALUE"),
        ({"sets": ("A=1\ninclude : x",)}, "one line"),
        ({"sets": ("NUM_CPUS=few",)}, "overrides:1: NUM_CPUS = few"),
        ({"varies": ("STATISTICS_WINDOW_QUANTUM=5,0",)}, "varied:1: STATISTICS_WINDOW_QUANTUM = 0"),
        ({"varies": ("NEGOTIATOR_INTERVALL=1,2",)}, "did you mean NEGOTIATOR_INTERVAL"),
        ({"varies": ("NUM_CPUS=1,2,3,4,5,6,7",)}, "7 values; give from 1 to 6"),
        ({"varies": ("NUM_CPUS=",)}, "0 values"),
        ({"varies": ("NUM_CPUS=1,2,3,4,5", "SIM_MACHINES=1,2,3,4,5")}, "25 variants.*limit is 24"),
        ({"workloads": (Source("w", "once"),) * 21}, "21 workloads.*limit is 20"),
        ({"setfactors": ("alice=0",)}, "SUBMITTER=FACTOR"),
        ({"events": ("5:explode",)}, r"restart\|reschedule"),
        ({"events": ("soon:restart",)}, "'soon' is not a duration"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message) as refusal:
        plan(**options)
    assert "--" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SCENARIO,
        SCENARIO.replace("\n", "\r\n"),
        SCENARIO.replace("duration", "Duration").replace("variant", "VARIANT"),
        SCENARIO.replace("remedy", " Remedy "),
        SCENARIO.replace("\n", " \n\n\t"),
        "# My scenario\n" + SCENARIO.replace('"1h"', "3600"),
    ],
    ids=["bom", "crlf", "key-case", "value-case", "spaces", "title"],
)
def test_the_way_a_scenario_was_saved_changes_nothing(text):
    scenario = read_scenario(mine(text))
    assert (scenario.duration, scenario.variants[0].role) == (3600, "remedy")
    (pool,) = plan(scenario=mine(text))
    assert pool.info.name == "sim:mine:quick"
    assert pool.info.config_lines == "NUM_CPUS = 8\nNEGOTIATOR_INTERVAL = 1"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("NUM_CPUS = 8", "NUM_CPUS = x", "mine.toml:4: NUM_CPUS = x"),
        ('INTERVAL = 1"', 'INTERVAL = x"', "mine.toml:13: NEGOTIATOR_INTERVAL = x"),
        ("once", "twice", "mine.toml:7: 'twice' is not a pattern"),
        ('"1h"', "1h", "mine.toml:2: .*TOML"),
        ('"1h"', '"long"', "mine.toml:2: duration is 'long'"),
        ("workload", "worklaod", "mine.toml:7: .*did you mean workload"),
        ("remedy", "cure", "mine.toml:12: variant 1: role is 'cure'; give one of fault, remedy"),
        ('"mine"', '"a:b"', "name is 'a:b'"),
        ("[[variant]]", '[[variant]]\nname = "quick"\n[[variant]]', "mine.toml:13: two variants"),
        (
            "[[variant]]",
            '[[chart]]\nkind = "schedd"\n[[variant]]',
            "mine.toml:10: chart 1: metrics is missing",
        ),
    ],
)
def test_a_bad_scenario_is_refused_with_the_place(old, new, message):
    with pytest.raises(InputError, match=message):
        plan(scenario=mine(SCENARIO.replace(old, new)))


def test_only_the_command_line_may_name_a_scenario_by_path(tmp_path):
    path = tmp_path / "own.toml"
    path.write_text(SCENARIO)
    assert read_scenario(find_scenario(str(path))).name == "mine"
    for name in (str(path), str(path.with_suffix("")), "../scenarios/sawtooth"):
        with pytest.raises(InputError, match="choose from sawtooth, cycle-statistics"):
            builtin_scenario(name)


@settings(max_examples=200)
@given(st.integers(0, len(SCENARIO)), st.integers(0, 9), st.text('"[]={}\n1.\\é', max_size=4))
def test_a_damaged_scenario_is_planned_or_refused_in_our_words(at, cut, junk):
    with contextlib.suppress(InputError):
        assert plan(scenario=mine(SCENARIO[:at] + junk + SCENARIO[at + cut :]))


@pytest.mark.parametrize(
    ("typed", "warning"),
    [
        ("physics.alice", None),
        ("bob@example.org", None),
        ("alice", "a factor is set for alice, who has no job; did you mean physics.alice?"),
        ("bobb", "a factor is set for bobb, who has no job; did you mean bob?"),
        ("zed", "a factor is set for zed, who has no job"),
    ],
)
def test_a_factor_for_nobody_gets_a_warning(typed, warning):
    jobs = Source("jobs", "once submitter=physics.alice; once submitter=bob")
    [pool] = plan(workloads=(jobs,), setfactors=(f"{typed}=2",))
    assert pool.warnings == ([warning] if warning else [])


def test_a_change_to_a_group_that_is_not_there_gets_a_warning():
    def warnings(knob):
        config = Source("c", "GROUP_NAMES = physics")
        return plan(configs=(config,), varies=(f"{knob}=0.2,0.8",))[0].warnings

    assert warnings("GROUP_QUOTA_DYNAMIC_Physics") == []
    [warning] = warnings("GROUP_QUOTA_DYNAMIC_phisics")
    assert warning.startswith("there is no group phisics")
    assert warning.endswith("did you mean physics?")
