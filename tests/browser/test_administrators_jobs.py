"""The jobs of docs/how-to.md, done with an installed wheel in an empty folder."""

import csv
import io
import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.installing import install
from tests.serving import ONE_POOL, ROOT, Server, clean_environment, wait_until

pytestmark = [pytest.mark.browser, pytest.mark.long]

HOW_TO = (ROOT / "docs" / "how-to.md").read_text()


class Installation:
    def __init__(self, folder):
        self.command = install(folder / "installed", "wheel")
        self.folder = folder
        self.data = folder / "data"
        self.environment = {"CARAWAY_DATA": str(self.data)}

    def run(self, *arguments, status=0):
        done = subprocess.run(
            [self.command, *map(str, arguments)],
            cwd=self.folder,
            env=clean_environment(**self.environment),
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stdout

    def import_run(self, pool, *options):
        (self.folder / "run.csv").write_text(self.run("simulate", *options))
        self.run("import", "run.csv", "--pool", pool)

    def serve(self, data, *options, **more):
        pool = (*ONE_POOL, "--interval", "30")
        return Server(
            *pool, *options, data=data, command=[self.command], env=self.environment, **more
        )


@pytest.fixture(scope="module")
def caraway(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("administrator"))


@pytest.fixture(scope="module")
def server(caraway):
    with caraway.serve(caraway.data) as running:
        yield running


def column(rows, title):
    return [float(row[title]) for row in rows]


def test_my_graphs_have_teeth(server, visit, recordings):
    tab = visit(f"{server.url}overview")
    tab.page.get_by_text("Import saved ads").click()
    tab.fill({"Name for the pool": "mine"})
    tab.upload("Choose files…", recordings / "daemon-history" / "schedd_daemon_history")
    expect(tab.page.locator(".report")).to_have_text("Stored 21 samples in mine. Open the pool")
    expect(tab.page.get_by_label("Name for the pool")).to_have_value("")

    pool = tab.card("mine")
    pool.get_by_text("the window is 60 s and the quantum 20 s").click()
    expect(pool).to_contain_text("The pool is not at fault")
    expect(pool.locator("pre")).to_contain_text("STATISTICS_WINDOW_QUANTUM = 1")
    pool.get_by_role("link", name="Compare quanta on this data").click()
    tab.drawn()
    expect(tab.page.locator(".verdict")).to_contain_text(["every 20 s", "No visible teeth"])
    published, _, smooth = tab.csv("Sawtooth figures")[:3]
    # A job a second, in a window of three slots of 20 s or sixty of 1 s.
    assert column([published, smooth], "Low") == pytest.approx([40, 60], abs=2)


def test_is_my_schedd_keeping_up(caraway, server, visit):
    [workload] = re.findall(r"echo '(.*)' > swamped.txt", HOW_TO)
    (caraway.folder / "swamped.txt").write_text(workload)
    sized = ("--workload", "swamped.txt", "--set", "NUM_CPUS=200", "--duration", "45m")
    caraway.import_run("swamped", *sized, "--step", "10")
    findings = json.loads(caraway.run("check", "--pool", "swamped", "--json", status=2))
    [busy] = [finding for finding in findings if finding["id"] == "duty-cycle"]
    # The flood starts at 00:10, and has filled the 20-minute window by 00:30.
    assert "2026-01-01T00:10:00Z" < busy["evidence"]["since"] <= "2026-01-01T00:30:00Z"

    tab = visit(f"{server.url}schedulers?pool=swamped")
    last = tab.csv("Job rates")[-1]
    assert float(last["JobSubmissionRate_1m"]) == pytest.approx(31, abs=0.1)
    assert float(tab.csv("Duty cycle")[-1]["RecentDaemonCoreDutyCycle"]) > 0.95
    shadows = tab.csv("Shadows and their limit")[-1]
    assert 31 * 5 <= int(shadows["ShadowsRunning"]) <= 200 < int(shadows["MaxJobsRunning"])


def test_jobs_still_wait_with_a_short_interval(caraway, server, visit):
    (caraway.folder / "quick.conf").write_text("NEGOTIATOR_INTERVAL = 5\n")
    report = caraway.run("check", "--config", "quick.conf", status=1)
    assert "NEGOTIATOR_CYCLE_DELAY keeps cycles at least 20 s apart" in report

    tab = visit(f"{server.url}scenarios")
    tab.follow("A short interval that changes nothing")
    fault, *remedies = tab.csv("Outcome")[:3]
    assert float(fault["Cycle period"]) == pytest.approx(20, abs=1)
    for title in ("Median wait", "95% wait"):
        assert max(column(remedies, title)) < float(fault[title]) <= 20 + 5


def effective_quotas(tab, config, knob, values, machines):
    tab.follow("My own pool")
    tab.upload("Load a file into Config", config)
    expect(tab.page.get_by_label("Config", exact=True)).to_have_value(re.compile("GROUP_NAMES"))
    tab.fill({"Knob to vary": knob, "Up to six values": values, "Duration": "10m"})
    tab.fill({"Machines": str(machines), "Cores each": "1"})
    tab.submit("Run")
    data = tab.download(tab.card("Quota tree").get_by_text("CSV")).decode("utf-8-sig")
    titles, *rows = csv.reader(io.StringIO(data))
    assert [title.rpartition(": ")[2] for title in titles[1:4]] == [
        "Configured",
        "In cores",
        "Used",
    ]
    return {row[0]: [float(cell) for cell in row[1:]] for row in rows}


def test_why_does_this_group_get_less(caraway, server, visit):
    config = caraway.folder / "groups.conf"
    config.write_text(re.findall(r"<<'END'\n(.*?)END", HOW_TO, re.DOTALL)[0])
    tab = visit(f"{server.url}compare/what-if")
    quotas = effective_quotas(tab, config, "GROUP_QUOTA_DYNAMIC_physics.theory", "0.25,0.5", 100)
    # 0.25 of 0.6 of 100 cores; then 0.5 of the 1.25 that the two shares add up to.
    assert quotas["physics.theory"] == pytest.approx([0.25, 15, 15, 0.5, 24, 24])
    expect(tab.page.locator("#body")).to_contain_text("add up to 1.25")


def test_a_real_sites_group_gets_less_than_its_share_suggests(server, visit, site_files):
    config = site_files / "config" / "nebraska-2013-central-manager.config"
    tab = visit(f"{server.url}compare/what-if")
    quotas = effective_quotas(tab, config, "GROUP_QUOTA_DYNAMIC_cms.prod", "0.3,0.5", 1000)
    # cms has 900 cores. Its children's shares add up to 1, and then to 1.2.
    assert quotas["cms.prod"] == pytest.approx([0.3, 270, 270, 0.5, 375, 375], abs=2)


def test_which_attributes_can_i_round(server, visit):
    tab = visit(f"{server.url}scenarios?scenario=rounding")
    exact, in_place, in_a_copy = column(tab.csv("Outcome"), "Autoclusters")
    assert (exact, in_a_copy) == (200, in_place)
    assert in_place < 10
    overstated = {row["Attribute"]: row for row in tab.csv("Values overstated")}
    assert float(overstated["CommittedTime"]["rounded in place"]) == pytest.approx(400 / 260 - 1)
    assert float(overstated["CommittedTime"]["rounded in a copy"]) == 0
    assert 0 < float(overstated["ImageSize"]["rounded in place"]) < 0.25


def test_what_happened_last_night(caraway, server, visit):
    (caraway.folder / "night.conf").write_text("SIM_RESTART_SECONDS = 300\n")
    night = ("--config", "night.conf", "--event", "70m:restart", "--duration", "2h")
    caraway.import_run("night", *night, "--step", "15")
    tab = visit(f"{server.url}schedulers?pool=night", zone="Europe/Berlin")
    tab.page.get_by_text("Range…").click()
    tab.fill({"From": "2026-01-01 02:00", "To": "2026-01-01 02:30"})
    tab.submit("Show")

    colleague = visit(tab.page.url, zone="UTC")
    assert colleague.figure()["x"] == ["2026-01-01T01:00:00", "2026-01-01T01:30:00"]
    queue = colleague.card("Jobs in the queue")
    expect(queue.locator(".annotation-text")).to_contain_text("restart")
    assert colleague.figure(1)["traces"][0]["y"].count(None) == 1
    times = [row["time"][11:19] for row in colleague.csv("Jobs in the queue")]
    assert not [time for time in times if "01:10:00" < time < "01:15:00"]
    assert (times[0], times[-1]) == ("01:00:00", "01:30:00")
    assert colleague.download(queue.get_by_text("PNG")).startswith(b"\x89PNG")


def test_keep_it_running(caraway, server, tmp_path):
    """A backup of the running console serves again, as the systemd unit would start it."""
    pool = server.health()["pools"][0]["pool"]
    before = server.samples(pool, "JobsSubmitted")
    caraway.run("backup", tmp_path / "backup")
    caraway.run("restore", tmp_path / "backup", "--data", tmp_path / "restored")
    with caraway.serve(tmp_path / "restored", "--public", prefix="/caraway/") as restored:
        wait_until(lambda: restored.samples(pool, "JobsSubmitted")[-1] > before[-1], "a new sample")
        assert restored.samples(pool, "JobsSubmitted")[: len(before)] == before
        assert restored.stop() == 0
