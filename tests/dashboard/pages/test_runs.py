import random
import tomllib

import pytest

from caraway.experiments.scenario import scenario_names
from dashboard.shell.run_links import MAX_TEXT_BYTES

FIELDS = dict.fromkeys(("knob", "values", "window", "machines", "cores", "duration", "seed"), "")
FIELDS |= dict.fromkeys(("config", "workload", "scenario", "set", "setfactor", "event", "step"), "")
GROUPS = """
GROUP_NAMES = physics, chemistry
GROUP_QUOTA_DYNAMIC_physics = 0.25
GROUP_QUOTA_DYNAMIC_chemistry = 0.5
MAX_HISTORY_LOG = 1000
use FEATURE : StaticSlots
"""


def submit(site, **fields):
    return site.submit("/compare/what-if", "what-if", **FIELDS | fields)


def test_the_opening_scenario_keeps_its_name_in_the_link(site):
    areas = site.open("/compare/what-if").props("Textarea")
    [text] = [area["value"] for area in areas if area["id"]["field"] == "scenario"]
    assert "scenario=sawtooth&" in submit(site, scenario=text, seed="3")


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
    assert [physics[key] for key in ("effective0", "effective1")] == [5, 10]
    assert "1 knob that the twin does not model and ignored MAX_HISTORY_LOG" in page.text
    assert GROUPS in [area["value"] for area in page.props("Textarea")]
    assert site.finished(page.href("Fair share")).card("Quota tree").rows


def test_a_long_workload_is_stored_and_linked_by_its_digest(site):
    address = submit(site, workload=long_workload(), duration="2m")
    assert len(address) < 200
    assert site.finished(address).card("Outcome").rows[0]["jobs_submitted"] == 2000


def test_a_public_console_runs_short_texts_and_stores_no_long_one(make_site):
    site = make_site(read_only=True)
    assert submit(site, config=GROUPS).startswith("/compare/what-if?")
    assert "stores nothing" in submit(site, workload=long_workload())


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


def test_a_run_can_be_cancelled_and_started_again(site):
    address = "/compare/what-if?scenario=sawtooth&duration=30d"
    assert site.open(address).props("Progress")
    site.submit(address, "cancel")
    assert "cancelled" in site.open(address).text
    site.submit(address, "restart")
    assert site.open(address).props("Progress")
    site.submit(address, "cancel")


def test_the_gallery_links_each_scenario_and_its_file(site):
    links = [link["href"] for link in site.open("/scenarios").props("A")]
    for name in scenario_names():
        assert f"/scenarios?scenario={name}" in links
        reply = site.client.get(f"/scenario.toml?scenario={name}")
        assert tomllib.loads(reply.text)["variant"]
