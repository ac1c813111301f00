import pytest

from caraway.store import Store
from collectors.files.importer import import_files
from tests.browser.wandering import Wanderer
from tests.serving import Server

pytestmark = pytest.mark.browser

# Pools that differ in their kinds and attributes, so that a choice for one is missing in another.
IMPORTS = {
    "history": "daemon-history/schedd_daemon_history",
    "groups": "group-quotas/accounting.csv",
    "cycles": "prio-three/negotiator.csv",
}

# Once a form has been submitted, its address is followed again whenever a form is redrawn.
JUMP_BACK = """() => {
    const { answered, refreshed } = dash_clientside.caraway;
    let address;
    dash_clientside.caraway.answered = (outcome, digests) => {
        address = outcome.address ?? address;
        answered(outcome, digests);
    };
    dash_clientside.caraway.refreshed = (answer) => {
        refreshed(answer);
        if (address && answer.address !== address) caraway.go(address);
    };
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory, recordings):
    data = tmp_path_factory.mktemp("wandering") / "data"
    with Store.open(str(data)) as store:
        for pool, name in IMPORTS.items():
            with (recordings / name).open("rb") as file:
                import_files(store, [(name, file)], pool, None)
    with Server("--vary", "STATISTICS_WINDOW_QUANTUM=20,1", data=data) as running:
        yield running


@pytest.mark.parametrize(
    ("seed", "steps"),
    [(0, 20), *(pytest.param(seed, 150, marks=pytest.mark.long) for seed in (1, 2, 3))],
)
def test_no_use_of_the_controls_traps_the_viewer(server, visit, seed, steps):
    Wanderer(visit(server.url), seed).wander(steps)


@pytest.mark.long
def test_the_wanderer_notices_a_page_that_jumps_back_to_a_form(server, visit):
    tab = visit(server.url)
    tab.context.add_init_script(f"addEventListener('load', {JUMP_BACK})")
    tab.go(server.url)
    with pytest.raises(AssertionError, match=r"led elsewhere|moved by itself|not in the address"):
        Wanderer(tab, 0).wander(20)
