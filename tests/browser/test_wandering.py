import pytest

from caraway.boards.storage import STORE_PREFIX
from caraway.store import Store
from collectors.files.importer import import_files
from dashboard.pages.menu import PAGES
from tests.browser.wandering import Wanderer
from tests.serving import Server

pytestmark = pytest.mark.browser

# Pools that differ in their kinds and attributes, so that a choice for one is missing in another.
IMPORTS = {
    "history": ["daemon-history/schedd_daemon_history"],
    "groups": ["group-quotas/accounting.csv"],
    "cycles": ["prio-three/negotiator.csv"],
    "mixed": [f"mixed-queue/{name}.ads" for name in ("status-any", "queue", "history")],
    "only-jobs": ["mixed-queue/history.ads"],
}
ALERTS = '[[rule]]\nid = "running"\nkind = "schedd"\nmetric = "TotalRunningJobs"\nabove = 0\n'
BOARD = """
[[chart]]
pools = ["history", "mixed"]
metrics = ["TotalIdleJobs"]
[[chart]]
title = "Goodput"
page = "usage?pool=only-jobs"
[[chart]]
pools = ["sim:sawtooth:STATISTICS_WINDOW_QUANTUM=20"]
metrics = ["RecentJobsSubmitted"]
"""
# Every page, on a pool that has something for it, and the views that are deep inside one.
STARTS = {path: path for path in PAGES} | {
    "clone": "compare/what-if?clone=mixed",
    "nothing-to-clone": "compare/what-if?clone=history",
    "boards": "boards?board=wall&arrange=1",
    "jobs": "jobs?pool=mixed",
    "submitter": "jobs?pool=mixed&submitter=physics.alice@example.org",
    "job": "jobs?pool=mixed&job=14.0",
    "usage": "usage?pool=only-jobs",
    "negotiator": "negotiator?pool=cycles",
    "fair-share": "fair-share?pool=groups",
    "slots": "slots?pool=mixed",
    "slots/machine": "slots/machine?pool=mixed&machine=pool.example.org",
}

# Once a form has been submitted, its address is followed again whenever a form is redrawn.
JUMP_BACK = """() => {
    const { refreshed } = dash_clientside.caraway;
    let address;
    const { fetch } = window;
    window.fetch = async (...request) => {
        const reply = await fetch(...request);
        if (reply.url.endsWith("/form")) address = (await reply.clone().json()).address ?? address;
        return reply;
    };
    dash_clientside.caraway.refreshed = (answer, digests) => {
        refreshed(answer, digests);
        if (address && answer.address !== address) caraway.go(address);
    };
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory, recordings):
    folder = tmp_path_factory.mktemp("wandering")
    with Store.open(str(folder / "data")) as store:
        for pool, names in IMPORTS.items():
            for name in names:
                with (recordings / name).open("rb") as file:
                    import_files(store, [(name, file)], pool, None)
        store.put(f"{STORE_PREFIX}wall", BOARD.encode())
    (folder / "alerts.toml").write_text(ALERTS)
    options = "--vary", "STATISTICS_WINDOW_QUANTUM=20,1", "--alerts", folder / "alerts.toml"
    with Server(*options, data=folder / "data") as running:
        yield running


def test_one_step_on_a_page_traps_no_viewer(server, visit):
    wanderer = Wanderer(visit(server.url), 0)
    for name in ("boards", "job", "usage"):
        wanderer.explore(server.url + STARTS[name], 1)


@pytest.mark.long
@pytest.mark.parametrize("name", STARTS)
def test_no_use_of_a_pages_controls_traps_the_viewer(server, visit, name):
    address = server.url + STARTS[name]
    Wanderer(visit(address), name).explore(address, 15)


@pytest.mark.long
@pytest.mark.parametrize("seed", [1, 2])
def test_no_way_from_page_to_page_traps_the_viewer(server, visit, seed):
    Wanderer(visit(server.url), seed).wander(100)


@pytest.mark.long
def test_the_wanderer_notices_a_page_that_jumps_back_to_a_form(server, visit):
    tab = visit(server.url)
    tab.context.add_init_script(f"addEventListener('load', {JUMP_BACK})")
    tab.go(server.url)
    with pytest.raises(AssertionError, match=r"led elsewhere|moved by itself|not in the address"):
        Wanderer(tab, 0).explore(server.url + STARTS["slots"], 20)
