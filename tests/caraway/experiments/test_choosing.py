"""Named options, rankings, and the search for the fewest machines."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import caraway
from caraway.api.what_if import CompareArguments
from caraway.errors import InputError
from caraway.experiments.answers.answer import answer_of, estimates_of
from caraway.experiments.answers.ranking import ranking
from caraway.experiments.answers.search import search
from caraway.experiments.inputs.changes import PoolChanges
from caraway.experiments.inputs.machines import MachineCount, Room, Size, parse_machines
from caraway.experiments.request.answer_figures import POOL
from caraway.experiments.request.goals import Goal, read_goals
from caraway.experiments.request.named_options import NamedOption, read_named_options
from dashboard.cli.main import run as run_command

# 24 jobs of 1,000 s on machines of 4 cores: n machines start them in 6 / n waves.
POOL_OF_TWO = "SIM_MACHINES = 2\nNUM_CPUS = 4\nMEMORY = 8192\nNEGOTIATOR_INTERVAL = 20"
JOBS = "once count=24 runtime=1000 submitter=ann"


@pytest.fixture
def compare(tmp_path, capsys):
    def compared(*options, config=POOL_OF_TWO, jobs=JOBS, form=("--json",)):
        (tmp_path / "c").write_text(config)
        (tmp_path / "w").write_text(jobs)
        files = ["--config", str(tmp_path / "c"), "--workload", str(tmp_path / "w")]
        status = run_command(["compare", *files, "--duration=7000", "--seeds=2", *form, *options])
        out, error = capsys.readouterr()
        return error if status else json.loads(out) if form else out

    return compared


def means(document, figure):
    return [each["pool"].get(figure, {}).get("mean") for each in document["variants"]]


@pytest.mark.parametrize(
    "texts",
    [
        ["gpu=add-machines 10x32x262144x4; price 240000"],
        ["gpu = 10x32x256Gx4, price=240,000"],
        ["gpu=--add-machines 10 x 32 x 256 GiB x 4 --price $24k each"],
        ["gpu=add_machines=10x32x256gx4", "gpu=price: 24000 each"],
    ],
)
def test_an_option_is_read_as_people_type_it(texts):
    added = PoolChanges(added=(MachineCount(10, (32, 262144, 4)),))
    assert read_named_options(texts) == (NamedOption("gpu", added, price=240_000),)


def test_a_knobs_value_keeps_its_commas_and_spaces():
    [option] = read_named_options(["x=GROUP_NAMES=a, b, right-size; MATLAB_LIMIT = 3; -1,000"])
    assert option.sets == ("GROUP_NAMES=a, b", "MATLAB_LIMIT = 3")
    assert option.changes == PoolChanges(removed=(MachineCount(1000),), right_size=True)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"option": "10x64"}, "NAME=CHANGE"),
        ({"option": "a=price 5"}, "changes nothing"),
        ({"option": "a=buy some"}, "is no change"),
        ({"option": "a=NEGOTIATOR_INTERVALL=5"}, "did you mean NEGOTIATOR_INTERVAL"),
        ({"option": "a=5; price -3"}, "is no price"),
        ({"option": "a=right-size; price 3 each"}, "no machine is added"),
        ({"goal": "p95wait<1h"}, "did you mean p95_wait"),
        ({"goal": "p95_wait<soon"}, "soon"),
        ({"goal": "utilisation>80"}, "such as 80%"),
        ({"goal": "ann:utilisation>80%"}, "no figure of ann"),
        ({"least": "machines"}, "which limit"),
        ({"least": "cores", "goal": "p95_wait<1h"}, "give machines"),
        ({"least": "machines", "goal": "p95_wait<1h", "vary": "NUM_CPUS=1,2"}, "cannot vary"),
        ({"least": "machines", "goal": "p95_wait<1h", "option": "a=right-size"}, "one size"),
    ],
)
def test_a_mistake_is_named(arguments, named):
    with pytest.raises(InputError, match=named):
        CompareArguments(**arguments).options()


@pytest.mark.parametrize("text", ["10 20", "1,00", "0", "5x", "5x0", "2x8x32"])
def test_what_is_no_count_of_machines_is_not_read_as_one(text):
    with pytest.raises(InputError):
        parse_machines(text, "add-machines")


def test_options_stand_side_by_side_and_are_not_summed(compare):
    found = compare("--option=one=1; price 100", "--option=four=4; price 100 each")
    assert [(v["name"], v["price"]) for v in found["variants"]] == [
        ("present", None),
        ("one", 100),
        ("four", 400),
    ]
    assert means(found, "mean_wait") == pytest.approx([1000, 500, 0], abs=45)
    assert (found["best"], found["ranking"]) == ("four", ["four", "one", "present"])
    assert means(found, "gpu_utilisation") == [None] * 3


def test_under_a_limit_the_cheapest_that_keeps_it_is_best(compare):
    options = "--option=one=1; price 100", "--option=four=4; price 400", "--for=mean_wait<10m"
    best = "one, with 1 more machine of 4 cores and 8 GiB, for 100."
    assert f"The cheapest that keeps the mean wait under 10 min: {best}" in compare(
        *options, form=()
    )
    found = compare(*options[:2], "--for=mean_wait<0.5")
    assert (found["best"], found["ranking"][0]) == (None, "four")


def test_gpus_have_their_own_waits_and_use(compare):
    # Two GPUs take four jobs of 1,000 s in two waves, and six in one. A wave may wait a cycle.
    found = compare(
        "--option=gpu=1x8xx4",
        "--option=cpu=1x8",
        "--for=gpu_mean_wait",
        config="SIM_MACHINE_SHAPES = 2x8x8192, 1x8x8192x2\nNEGOTIATOR_INTERVAL = 20",
        jobs="once count=4 runtime=1000 submitter=gus +RequestGPUs=1; once count=2 runtime=50",
    )
    assert means(found, "gpu_mean_wait") == pytest.approx([500, 0, 500], abs=45)
    used = [4000 / (gpus * 7000) for gpus in (2, 6, 2)]
    assert means(found, "gpu_utilisation") == pytest.approx(used, rel=0.01)
    assert found["best"] == "gpu"


def test_the_first_gpu_machine_of_a_pool_runs_what_could_not_run(compare):
    found = compare("--option=gpu=1x8xx4", jobs="once count=4 runtime=1000 +RequestGPUs=1")
    assert means(found, "gpu_mean_wait") == pytest.approx([7000, 0], abs=30)


@pytest.mark.parametrize(
    ("limit", "machines"),
    [("p95_wait<10m", 6), ("p95_wait<25m", 3), ("ann:p95_wait<40m", 2), ("p95_wait<100m", 1)],
)
def test_the_search_finds_the_fewest_machines(compare, limit, machines):
    found = compare("--least=machines", f"--for={limit}")
    [least] = found["least"]
    assert (least["machines"], least["added"]) == (machines, machines - 2)
    assert found["variants"][1]["meets"]


def test_a_search_gives_what_adding_that_many_does(compare):
    searched = compare("--least=machines", "--for=p95_wait<10m")["variants"]
    added = compare("--add-machines=4")["variants"]
    assert [each["pool"] for each in searched] == [each["pool"] for each in added]


def test_each_option_is_searched_and_priced_by_the_machine(compare):
    options = "--option=small=1x4; price 100", "--option=large=2x16; price 600"
    text = compare(*options, "--least=machines", "--for=p95_wait<10m", form=())
    assert "The cheapest that keeps the 95% wait under 10 min: large," in text
    assert "small: It takes 4 more machines of 4 cores and 8 GiB, 6 in all" in text
    assert [line.split()[:2] for line in text.split("\n\n")[1].splitlines()[1:3]] == [
        ["large", "300"],
        ["small", "400"],
    ]


def test_a_search_ends_where_machines_do_not_help(compare):
    jobs = f"{JOBS} +ConcurrencyLimits=matlab"
    found = compare("--least=machines", "--for=p95_wait<10m", "--set=MATLAB_LIMIT=4", jobs=jobs)
    [least] = found["least"]
    assert (least["machines"], found["best"]) == (None, None)
    assert len(least["trials"]) < 6


def test_a_goal_that_the_run_cannot_judge_is_refused(compare):
    assert "too short to show" in compare("--least=machines", "--for=p95_wait<2h")
    assert "give one of ann@" in compare("--option=a=1", "--for=anne:mean_wait")
    assert "Mean GPU wait" in compare("--least=machines", "--for=gpu_mean_wait<1m")


def figures(wait, started=100):
    return {POOL: {"mean_wait": wait, "jobs": 100_000, "jobs_waiting": 100_000 - started}}


@given(st.integers(1, 300), st.integers(1, 5000), st.integers(1, 50))
def test_a_search_is_exact_and_short_even_deep_in_a_backlog(present, needed, guess):
    def run(added):
        machines = present + added
        return estimates_of([figures(10 if machines >= needed else 1000, started=machines)])

    room = Room(Size(1, 1, 0), present, 10**6, present - 1, present)
    found = search("x", read_goals(["mean_wait<1m"]), room, guess, run)
    assert found.found.added == needed - present
    assert len(found.trials) <= 28


def test_no_machine_is_to_spare_that_some_job_cannot_run_without():
    def run(added):
        return estimates_of([figures(10, started=100_000 if added > -3 else 99_999)])

    room = Room(Size(1, 1, 0), 10, 100, 9, 10)
    assert search("x", [Goal(limit=60)], room, 1, run, drains=True).found.added == -2


def test_a_gain_within_the_spread_is_not_worth_a_price():
    def ranked(*waits, goals=()):
        answer = answer_of(range(2), [list(map(figures, each)) for each in waits])
        return ranking(answer, goals, [None, 900, 100])

    assert ranked([100, 120], [95, 115], [99, 119]).order[0] == 0
    assert ranked([100, 120], [10, 30], [12, 32]).order == [2, 1, 0]
    # One seed over the limit is enough to fail it.
    limited = ranked([100, 120], [10, 30], [12, 61], goals=[Goal(limit=60)])
    assert (limited.order[0], limited.meets) == (1, [False, True, False])


def test_a_grid_names_its_best_setting_and_who_pays_in_a_narrow_table(compare):
    # With 6 of 8 cores, ann's 24 jobs take four waves in place of six, and bob's 4 take two.
    text = compare(
        "--vary=GROUP_QUOTA_a=4 6",
        "--vary=NEGOTIATOR_INTERVAL=20,60",
        config="NUM_CPUS=8\nuse FEATURE : StaticSlots\nGROUP_NAMES = a, b\n"
        "GROUP_QUOTA_b = 8 - $(GROUP_QUOTA_a)",
        jobs="once count=24 runtime=1000 submitter=a.ann\n"
        "once count=4 runtime=1000 submitter=b.bob",
        form=(),
    )
    assert "Best for the mean wait: GROUP_QUOTA_a = 6, NEGOTIATOR_INTERVAL = " in text
    best = text.split("\n\n")[1].splitlines()[1]
    assert (best[:16], best.split()[-1]) == ("GROUP_QUOTA_a=6,", "b.bob")
    assert max(map(len, text.splitlines())) < 160


def test_python_has_the_choice_beside_the_rows(tmp_path):
    (tmp_path / "c").write_text(POOL_OF_TWO)
    (tmp_path / "w").write_text(JOBS)
    files = {"config": tmp_path / "c", "workload": tmp_path / "w", "duration": 7000, "seeds": 1}
    frame = caraway.compare(**files, option={"big": ["1x8"]}, least="machines", goal="p95_wait<10m")
    assert (frame.attrs["best"], frame.attrs["least"][0]["added"]) == ("big", 2)
    assert set(frame["variant"]) == {"present", "big"}
