import base64
import random
import threading
import tomllib
import zlib

import pytest

from caraway.errors import InputError
from caraway.experiments.plan.run_plan import RunRequest
from caraway.experiments.reports.outcomes import outcome_rows
from caraway.experiments.request.options import PoolOptions
from caraway.experiments.request.scenario import scenario_names
from caraway.limits import MAX_TEXT_BYTES, MAX_WAITING_DOWNLOADS
from caraway.text.source import Source
from tests.caraway.experiments.running import run
from tests.dashboard.pages.reading import Piece

FIELDS = dict.fromkeys(("knob", "values", "window", "machines", "cores", "duration", "seed"), "")
FIELDS |= dict.fromkeys(("config", "workload", "scenario", "set", "setfactor", "event", "step"), "")
GROUPS = """
GROUP_NAMES = physics, chemistry
GROUP_QUOTA_DYNAMIC_physics = 0.25
GROUP_QUOTA_DYNAMIC_chemistry = 0.5
MAX_HISTORY_LOG = 1000
use FEATURE : StaticSlots
"""
WHAT_IF = "/compare/what-if"
QUANTUM, WINDOW = "STATISTICS_WINDOW_QUANTUM", "STATISTICS_WINDOW_SECONDS"
LONG_RUN = "scenario=sawtooth&vary=NUM_CPUS=4&duration=100d"


def submit(site, **fields):
    return site.submit(WHAT_IF, "what-if", **FIELDS | fields)


def fill_in(site, address, **typed):
    """Presses Run with the form as the page shows it, but for what is typed."""
    page = site.open(address)
    boxes = page.props("Input") + page.props("Textarea")
    shown = {box["id"]["field"]: box["value"] for box in boxes if box["id"]["form"] == "what-if"}
    return site.submit(address, "what-if", **shown | typed)


def settings(page):
    return {row["knob"]: row for row in page.card("Settings that ran").rows}


def test_the_demonstration_stays_until_something_is_pasted(site):
    assert "scenario=sawtooth&" in fill_in(site, WHAT_IF, seed="3")
    assert "scenario" not in fill_in(site, WHAT_IF, workload="once")


def test_a_chosen_scenario_keeps_its_name_and_carries_a_pasted_config(site):
    address = fill_in(site, f"{WHAT_IF}?scenario=priority-factor", config="NUM_CPUS = 10")
    assert "scenario=priority-factor&" in address
    page = site.finished(address)
    assert "your config on top of the scenario “A priority factor that vanishes”" in page.text
    assert settings(page)["GROUP_NAMES"]["origin"] == "the scenario"


def test_what_is_pasted_runs_as_it_does_on_the_command_line(site):
    config = "NUM_CPUS = 32"
    workload = "poisson rate=3/m runtime=2m submitter=alice,bob; once cpus=4"
    vary = {"knob": "NEGOTIATOR_CYCLE_DELAY", "values": "20,60"}
    page = site.finished(fill_in(site, WHAT_IF, config=config, workload=workload, **vary))
    options = PoolOptions(
        configs=(Source("c", config),),
        workloads=(Source("w", workload),),
        varies=("NEGOTIATOR_CYCLE_DELAY=20,60",),
    )
    expected = outcome_rows(run(RunRequest(options)).variants)
    assert [{key: row[key] for key in expected[0]} for row in page.card("Outcome").rows] == expected
    assert {knob: (row["value"], row["origin"]) for knob, row in settings(page).items()} == {
        "NEGOTIATOR_CYCLE_DELAY": ("20 | 60", "varied"),
        "SIM_MACHINES": ("1", "the default"),
        "NUM_CPUS": ("32", "your config, line 1"),
    }


def test_a_pasted_line_beats_a_prefilled_field_and_a_typed_field_says_what_it_beats(site):
    own_pool = site.open(WHAT_IF).href("My own pool")
    pasted = fill_in(site, own_pool, config="NUM_CPUS = 32", duration="1m")
    assert settings(site.finished(pasted))["NUM_CPUS"]["value"] == "32"
    typed = fill_in(site, fill_in(site, pasted, cores="2"), seed="1")
    cores = settings(site.finished(typed))["NUM_CPUS"]
    assert (cores["value"], cores["replaces"]) == ("2", "config:1: NUM_CPUS = 32")


def test_a_second_knob_makes_a_grid_and_can_be_taken_out_again(site):
    grid = fill_in(site, WHAT_IF, duration="1m", **{"knob-2": "NUM_CPUS", "values-2": "1,2"})
    assert len(site.finished(grid).card("Outcome").rows) == 6
    assert "NUM_CPUS" not in fill_in(site, grid, **{"knob-2": "", "values-2": ""})


def test_a_run_that_keeps_only_its_teeth_shows_what_the_whole_one_does(site):
    address = f"{WHAT_IF}?scenario=sawtooth&vary={QUANTUM}=20,1&duration=3m"
    teeth = "&metric=RecentJobsSubmitted&metric=RecentDCSelectWaittime"
    narrow, whole = site.finished(address), site.finished(f"{address}{teeth}&metric=cycle:Period")
    for title in ("RecentJobsSubmitted", "RecentDCSelectWaittime"):
        assert [c.lines for c in narrow.cards(title)] == [c.lines for c in whole.cards(title)]
    for title in ("Sawtooth figures", "Outcome"):
        assert narrow.card(title).rows == whole.card(title).rows
    assert narrow.props("Dropdown")[0]["options"] == whole.props("Dropdown")[0]["options"]
    assert whole.card("Period").lines


def test_jobs_that_never_started_count_in_the_waits(site):
    page = site.finished(submit(site, cores="4", workload="once count=61 runtime=1d"))
    [row] = page.card("Outcome").rows
    assert (row["jobs_started"], row["jobs_waiting"]) == (4, 57)
    assert (row["wait_median"], row["wait_median_at_least"]) == (600, True)


def test_a_typo_is_not_folded_away(site):
    config = "".join(f"d{n}.NUM_CPUS = 1\n" for n in range(6))
    page = site.finished(submit(site, config=config + "NUM_CPU = 8", duration="5"))
    folded = " ".join(Piece(each["children"]).text for each in page.props("Details"))
    assert "did you mean NUM_CPUS?" in page.text
    assert "did you mean" not in folded


def test_an_overlay_has_a_true_count_for_each_window(site):
    def true_counts(vary):
        page = site.finished(f"{WHAT_IF}?scenario=sawtooth&vary={vary}&duration=5m&overlay=1")
        lines = page.card("RecentJobsSubmitted").lines
        return sorted(values[-1] for name, values in lines.items() if "true count" in name)

    assert true_counts(f"{WINDOW}=60,120") == [60, 120]
    assert true_counts(f"{QUANTUM}=20,1") == [60]


def test_a_title_follows_a_changed_window(site):
    address = "/scenarios?scenario=sawtooth&duration=3m"
    assert site.finished(address).cards("Jobs submitted in the last minute")
    changed = site.finished(f"{address}&set={WINDOW}=120")
    assert changed.cards("Jobs submitted in the last 120 s")
    assert "before your changes" in changed.text


def test_rounding_charts_the_goodput_that_tells_fault_from_remedy(site):
    [bars] = site.finished("/scenarios?scenario=rounding").card("Goodput").figure["data"]
    assert bars["y"] == pytest.approx([1, 400 / 260, 1])


def test_the_loaded_negotiator_does_not_flatten_the_other_cycle_delays(site):
    cards = site.finished("/scenarios?scenario=cycle-delay").cards("Period and duration")
    *shared, loaded = (card.figure["layout"]["yaxis"]["range"][1] for card in cards)
    assert max(shared) < 25 < 120 < loaded


def test_equal_lines_differ_in_their_strokes(site):
    card = site.finished("/scenarios?scenario=priority-factor").card("Slots held by each user")
    assert [line["line"]["dash"] for line in card.figure["data"]] == ["solid", "longdash"]


def long_workload():
    times = sorted(random.Random(1).sample(range(10**6), 2000))
    return "time,submitter,runtime\n" + "".join(f"{time / 10**4},alice,1\n" for time in times)


def test_the_stock_preset_drops_a_fifth_every_240_seconds(site):
    address = site.open("/compare/what-if").href("Stock 1200 and 240")
    stock = site.finished(address).card("Sawtooth figures").rows[0]
    assert (stock["drop"], stock["period"]) == pytest.approx((1 / 5, 240), abs=0.01)


def test_a_pasted_config_travels_in_the_link_and_quotas_stand_side_by_side(site, store):
    varied = {"knob": "GROUP_QUOTA_DYNAMIC_physics", "values": "0.25,0.5"}
    page = site.finished(submit(site, config=GROUPS, machines="5", cores="4", **varied))
    physics = next(row for row in page.card("Quota tree").rows if row["group"] == "physics")
    assert [physics[key] for key in ("subtree0", "subtree1")] == [5, 10]
    assert "1 knob that the twin does not model and ignored MAX_HISTORY_LOG" in page.text
    assert GROUPS in [area["value"] for area in page.props("Textarea")]
    assert site.finished(page.href("Fair share")).card("Quota tree").rows


def test_a_parent_group_shows_what_its_children_use_and_that_they_were_scaled(site):
    config = "GROUP_NAMES = a, a.x, a.y\nGROUP_QUOTA_DYNAMIC_a = 1\n"
    config += "use FEATURE : StaticSlots\n"
    config += "GROUP_QUOTA_DYNAMIC_a.x = 0.75\nGROUP_QUOTA_DYNAMIC_a.y = 0.75\n"
    jobs = "once count=8 runtime=1d submitter=a.x.u,a.y.u"
    card = site.finished(submit(site, config=config, workload=jobs)).card("Quota tree")
    used = {row["group"]: row["used_below0"] for row in card.rows}
    assert (used["a"], used["a.x"], used["a.y"]) == (4, 2, 2)
    assert "Scaled down" in card.text


def test_a_long_workload_is_stored_and_linked_by_its_digest(site):
    address = submit(site, workload=long_workload(), duration="2m")
    assert len(address) < 200
    assert site.finished(address).card("Outcome").rows[0]["jobs_submitted"] == 2000


def test_a_public_console_runs_short_texts_and_stores_no_long_one(make_site):
    site = make_site(read_only=True)
    assert submit(site, config=GROUPS).startswith("/compare/what-if?")
    assert "only an administrator" in submit(site, workload=long_workload())


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"knob": "STATISTICS_WINDOW_QUANTUM", "values": "0,10"}, "QUANTUM = 0"),
        ({"knob": "STATISTICS_WINDOW_QUANTUM", "values": "1,2,3,4,5,6,7"}, "6"),
        ({"knob": "STATISTICS_WINDOW_QUANTOM", "values": "1"}, "STATISTICS_WINDOW_QUANTUM"),
        ({"window": "sixty"}, "sixty"),
        ({"duration": "900d"}, "400 days"),
        ({"seed": "lucky"}, "'lucky'"),
        ({"config": "A = 1\ninclude : other.conf"}, "config:2"),
        ({"config": "x" * (MAX_TEXT_BYTES + 1)}, "16 MiB"),
    ],
)
def test_a_mistake_is_named_beside_the_form(site, fields, named):
    message = submit(site, **fields)
    assert not message.startswith("/")
    assert named in message
    assert "\n" not in message
    assert "--" not in message


@pytest.mark.parametrize("token", ["z.eJxz", "s.0123", "plain", "s.../x"])
def test_a_cut_off_link_says_so_and_keeps_the_form(site, token):
    page = site.open(f"/compare/what-if?config={token}")
    assert "cut off or no longer stored" in page.text
    assert page.props("Textarea")


def test_a_scenario_name_in_a_link_reads_no_file(site, tmp_path):
    path = tmp_path / "own.toml"
    path.write_text('title = "secret"')
    assert "no scenario" in site.open(f"/scenarios?scenario={path}").text
    assert site.client.get(f"/scenario.toml?scenario={path}").status_code == 400


def test_a_short_link_cannot_inflate_to_a_million_rows(make_site):
    rows = b"time,submitter,runtime\n" + b"0,alice,1\n" * 1_000_000
    token = "z." + base64.urlsafe_b64encode(zlib.compress(rows)).decode()
    site = make_site(read_only=True)
    assert "limit of 64 KiB" in site.open(f"{WHAT_IF}?workload={token}").text
    assert site.client.get(f"/whatif.csv?workload={token}").status_code == 400


def test_cancelling_is_for_one_viewer_and_both_run_buttons_undo_it(site):
    address = f"{WHAT_IF}?{LONG_RUN}"
    assert site.open(address).props("Progress")
    cancelled = site.submit(address, "cancel")
    assert "cancelled" in site.open(cancelled).text
    assert site.open(address).props("Progress")
    assert site.open(site.submit(cancelled, "restart")).props("Progress")
    assert site.open(fill_in(site, cancelled)).props("Progress")
    site.open(cancelled)


def test_downloads_wait_for_runs_only_so_many_at_a_time(site, monkeypatch):
    left, waiting = threading.Event(), threading.Semaphore(0)

    def wait(work):
        waiting.release()
        left.wait()
        site.console.runs.release(work)
        raise InputError("given up")

    def download():
        site.server.test_client().get(f"/whatif.csv?{LONG_RUN}")

    monkeypatch.setattr(site.console.runs, "wait", wait)
    clients = [threading.Thread(target=download, daemon=True) for _ in range(MAX_WAITING_DOWNLOADS)]
    for client in clients:
        client.start()
        assert waiting.acquire(timeout=30)
    short = "/whatif.csv?duration=5&pool=sim:custom:default"
    assert site.client.get(short).status_code == 503
    left.set()
    for client in clients:
        client.join()
    monkeypatch.undo()
    assert len(site.csv(short)) == 6


def test_the_gallery_links_each_scenario_and_its_file(site):
    links = [link["href"] for link in site.open("/scenarios").props("A")]
    for name in scenario_names():
        assert f"/scenarios?scenario={name}" in links
        reply = site.client.get(f"/scenario.toml?scenario={name}")
        assert tomllib.loads(reply.text)["variant"]


@pytest.mark.parametrize(
    "typed", [{"add-machines": "4"}, {"option": "more=4"}, {"scenario": "title = 'Mine'"}]
)
def test_another_question_takes_the_place_of_the_demonstrations_quanta(site, typed):
    address = fill_in(site, WHAT_IF, duration="1m", seeds="1", **typed)
    rows = site.finished(address).card("Outcome").rows
    assert not any("quantum" in row["variant"] for row in rows)
    assert len(rows) == (1 if "scenario" in typed else 2)


def test_an_empty_form_says_so(site):
    assert "the form is empty" in submit(site)


def test_a_quota_is_changed_beside_its_present_value(site):
    jobs = "once count=20 runtime=1d submitter=physics.ann,chemistry.bob"
    address = submit(site, config=GROUPS, machines="5", cores="4", workload=jobs, duration="5m")
    assert "physics: now 25%" in site.finished(address).text
    knob = "GROUP_QUOTA_DYNAMIC_physics"
    assert "such as 40% or 0.4" in site.submit(address, "quotas", **{knob: "50"})
    page = site.finished(site.submit(address, "quotas", **{knob: "50%"}))
    assert "Waiting less: physics.ann." in page.card("new quotas").text
    assert "50%" in [box["value"] for box in page.props("Input") if box["id"]["field"] == knob]


def test_a_changed_knob_is_in_the_labels_that_it_outdates_and_in_the_download(site):
    address = "/scenarios?scenario=cycle-delay&duration=1m&set=NEGOTIATOR_INTERVAL=60"
    page = site.finished(address)
    rows = page.card("Outcome").rows
    assert rows[0]["variant"] == "interval-5 with NEGOTIATOR_INTERVAL = 60"
    saved = site.client.get(page.href("Download")).text
    assert site.finished(submit(site, scenario=saved, duration="1m")).card("Outcome").rows == rows
