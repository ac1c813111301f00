"""A real pool's recording, replayed."""

import csv
import json
import random
import statistics

import pytest

from caraway.clone.agreement import Agreement
from caraway.clone.backtest import backtest
from caraway.clone.cloning import clone_pool
from caraway.clone.figures import Figures, figures_of
from caraway.errors import InputError
from caraway.experiments.answers.answer import answer_of
from caraway.experiments.request.answer_figures import Subject
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from tests.caraway.clone.pools import SampledScenario, T, cloned, job, machine, recorded, stored
from tests.dashboard.cli.test_commands import caraway  # noqa: F401

STARTS = (
    *("JobStartDate", "JobCurrentStartDate", "JobCurrentStartExecutingDate", "LastMatchTime"),
    *("FirstJobMatchDate", "CompletionDate", "EnteredCurrentStatus", "InitialWaitDuration"),
)


@pytest.fixture(scope="module")
def busy(recordings):
    return recordings / "busy-pool"


def test_a_real_pools_waits_and_utilisation_are_predicted(busy):
    ads = []
    result = backtest(clone_pool(recorded(busy, lambda ad: ads.append(ad) or ad), "p"))
    with (busy / "workload.csv").open() as file:
        assert result.whole.observed.jobs == sum(int(row["count"]) for row in csv.DictReader(file))
    wait = statistics.mean(ad["JobStartDate"] - ad["QDate"] for ad in ads)
    span = max(ad["CompletionDate"] for ad in ads) - min(ad["QDate"] for ad in ads)
    used = sum(ad["RequestCpus"] * ad["RemoteWallClockTime"] for ad in ads) / (12 * span)
    assert result.whole.observed.mean_wait == pytest.approx(wait)
    assert result.whole.observed.utilisation == pytest.approx(used, abs=0.002)
    assert result.whole.simulated.mean_wait == pytest.approx(wait, rel=0.05)
    assert result.whole.simulated.utilisation == pytest.approx(used, abs=0.03)
    assert result.verdict == "good"
    # By Little's law, the idle jobs add up to the waits.
    assert result.series["observed_idle"].mean() * span == pytest.approx(wait * len(ads), rel=0.05)


@pytest.mark.parametrize("delay", ["none", "random"])
def test_nothing_about_a_start_reaches_the_replay(busy, delay):
    chance = random.Random(0)

    def scrambled(ad):
        wait = chance.randrange(5000) if delay == "random" else 0
        shift = ad["QDate"] + wait - ad["JobStartDate"]
        elsewhere = {"LastRemoteHost": "slot1_1@elsewhere", "CpusProvisioned": 12}
        return ad | {name: ad[name] + shift for name in STARTS if name in ad} | elsewhere

    true, false = clone_pool(recorded(busy), "p"), clone_pool(recorded(busy, scrambled), "p")
    assert (false.workload, false.settings) == (true.workload, true.settings)
    true, false = backtest(true, 2), backtest(false, 2)
    assert [run[:4] for run in false.whole.runs] == [run[:4] for run in true.whole.runs]
    assert false.whole.observed.mean_wait != true.whole.observed.mean_wait
    assert false.verdict == "poor"
    # By default the period ends with the last real job. Over a given one, utilisation agrees too.
    period = true.period[0], true.period[0] + 500
    clones = (clone_pool(recorded(busy, each), "p", *period) for each in (dict, scrambled))
    true, false = (backtest(clone, 1).whole.simulated for clone in clones)
    assert false == true


def test_figures_of_a_period_that_cuts_through_jobs():
    jobs = [job(1, -50, -40, 140), job(2, -20, 100), job(3, 150, 200), job(4, 240, 300, owner="bo")]
    observed = backtest(cloned(stored(jobs, {0: [machine(cpus=2)]}), 0, 250), 1).whole.observed
    # The first was running already, and the last had waited for 10 s when the period ended.
    assert observed[:5] == (3, pytest.approx((120 + 50 + 10) / 3), 50, 120, 250 / 500)
    assert observed.submitters["bo@site.org"][:5] == (1, 10, 10, 10, 0)


def test_jobs_that_are_stuck_on_both_sides_do_not_hide_an_error():
    late = [job(n, 2000 * n, 2000 * n + 900) for n in range(2, 32)]
    stuck = [job(1, 0, proc=n, RequestCpus=99, ServerTime=T + 64_000) for n in range(50)]
    result = backtest(cloned(stored(late + stuck)), 1)
    assert abs(result.whole.relative_error("mean_wait")) < 0.01
    assert result.verdict == "poor"
    assert "the replay is 15 min off" in result.summary


def test_a_few_jobs_prove_nothing():
    result = backtest(cloned(stored([job(1, 0, 0)])), 1)
    assert result.whole.simulated == result.whole.observed
    assert result.verdict == "poor"
    assert "too few" in result.summary


@pytest.mark.parametrize(
    ("jobs", "machines", "period", "message"),
    [
        ([], None, (), "no job records; import the output of condor_history"),
        ([job(1, 0, 0)], {}, (), "no slot ads; import the output of condor_status -l"),
        ([job(1, 0, 0)], None, (5000, 6000), "no finished job in this period"),
        ([job(1, 0, 0)], None, (-6000, -5000), "no finished job in this period"),
        ([job(1, 0)], None, (), "no finished job"),
        ([job(1, 0, 0), job(2, 10**7, 10**7)], None, (0, None), "at most 92 days"),
    ],
)
def test_what_is_missing_is_named(jobs, machines, period, message):
    with pytest.raises(InputError, match=message):
        cloned(stored(jobs, machines), *period)


def test_the_command(caraway, busy, tmp_path):  # noqa: F811
    files = busy / "slots-before.ads", busy / "history.ads"
    where = "--pool", "busy", "--data", tmp_path / "data"
    assert caraway("import", *files, *where).status == 0
    report = json.loads(caraway("backtest", *where, "--json", "--seeds", "1").out)
    figures = {"jobs", "mean_wait", "median_wait", "p95_wait", "utilisation", "turnaround"}
    for side in (report["observed"], report["simulated"]):
        assert side.keys() == figures | {"submitters"}
        assert side["submitters"]["bob@example.org"].keys() == figures
        assert side["submitters"]["bob@example.org"]["jobs"] == 13
    assert any(note.startswith("assumed") for note in report["notes"])
    saved = tmp_path / "clone.toml"
    text = caraway("backtest", *where, "--seeds", "3", "--save", saved, "--anonymise").out
    assert "carol@example.org" in text
    assert "carol" not in saved.read_text()
    assert saved.stat().st_mode & 0o077 == 0
    assert "give 1 to" in caraway("backtest", *where, "--seeds", "0").err


def test_errors_for_two_submitters_do_not_cancel():
    # In the twin ann goes first, as she came first. Really bo did.
    def pair(n):
        time = 1000 * n
        return job(2 * n, time, time + 230, 200), job(2 * n + 1, time + 30, time + 30, 200, "bo")

    result = backtest(cloned(stored([each for n in range(1, 16) for each in pair(n)])), 1)
    assert abs(result.whole.relative_error("mean_wait")) < 0.2
    assert result.verdict == "poor"
    assert sorted(result.poor_submitters) == ["ann@site.org", "bo@site.org"]
    assert result.error_for("ann@site.org", "mean_wait") == pytest.approx(230, abs=20)

    def waits(ann, bo):
        own = {"ann@site.org": ann, "bo@site.org": bo}
        return [{Subject("submitter", name): {"mean_wait": w} for name, w in own.items()}] * 2

    answer = answer_of(range(2), [waits(900, 900), waits(800, 300)])
    assert answer.who_waits(1, "lower") == ["bo@site.org", "ann@site.org"]
    assert answer.beyond_error(result).who_waits(1, "lower") == ["bo@site.org"]


def test_a_period_that_would_cost_too_much_is_shortened_and_that_is_said(monkeypatch):
    history = stored([job(n, 1000 * n, 1000 * n) for n in range(1, 102)])
    monkeypatch.setattr("caraway.clone.cloning.USUAL_REPLAY_COST", 0.4)
    result = backtest(cloned(history), 1)
    assert result.period == (T + 51_100, T + 101_100)
    assert "It covers only the last 13.9 h; to replay all 27.8 h would take" in result.summary


def test_a_sampled_period_has_the_same_clone_however_much_is_sampled_later():
    campus = SampledScenario().go_on(900)
    end = campus.now
    first = clone_pool(campus.history, campus.pool, None, end)
    later = clone_pool(campus.go_on(600).history, campus.pool, None, end)
    assert any(job.workflow for job in first.workload.listed)
    assert vars(later) | {"observed": None} == vars(first) | {"observed": None}
    assert figures_of(later.observed) == figures_of(first.observed)


def test_a_backlog_whose_means_read_alike_is_told_by_its_error_for_each_start():
    """Two seconds over 3,000 jobs is 200 s for each of the 30 that started."""
    observed, simulated = (Figures(3000, wait, *[None] * 4, {}) for wait in (840, 842))
    agreement = Agreement.of(observed, [simulated], 0, [100] * 30, 0)
    assert agreement.described("zed") == "zed (wait 200 s off for each job that started)"


@pytest.mark.parametrize(("since", "utilisation"), [(300, 1), (0, None)])
def test_a_guessed_start_is_no_observation(since, utilisation):
    """The one core was job 1's until 400, so job 2 cannot have started when its group did."""
    group = QueueGroup("ann@site.org", "running", 1, ("2.0",), {"RequestCpus": 1}, since=T + since)
    queue = QueueSnapshot("ap.site.org", T + 500, (group,), submitted=((2, T),))
    result = backtest(cloned(stored([job(1, 0, 0, 400)], queues=[queue])), 1)
    assert result.whole.observed.utilisation == utilisation
    assert ("utilisation" in result.summary) == bool(utilisation)
    running = result.series["observed_running"]
    assert running.dropna().tolist() == [1] * since
    assert result.series["simulated_running"].notna().all()
    assert any("utilisation is not judged" in note for note in result.notes)
