import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from caraway.experiments.request.scenario import scenario_names
from dashboard.pages.menu import PAGES
from tests.serving import Server

pytestmark = pytest.mark.browser

# Paused, so that nothing is redrawn while it is being checked.
ADDRESSES = [*(f"{path}?paused=1" for path in PAGES), "scenarios?scenario=priority-factor"]


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


@pytest.mark.parametrize(
    ("dark", "width", "addresses"),
    [
        (False, 1280, [f"{path}?paused=1" for path in ("compare", "overview", "slots")]),
        pytest.param(False, 1280, ADDRESSES, marks=pytest.mark.long),
        pytest.param(True, 390, ADDRESSES, marks=pytest.mark.long),
    ],
)
def test_pages_are_accessible_and_fit_the_window(server, visit, dark, width, addresses):
    tab = visit(server.url, dark=dark, width=width)
    found = []
    for address in addresses:
        tab.turn_to(server.url + address)
        tab.page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        violations = (
            Axe().run(tab.page, options={"resultTypes": ["violations"]}).response["violations"]
        )
        found += [
            (address, violation["id"], violation["nodes"][0]["html"][:200])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
        ]
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width, address
    assert found == []


def test_the_keyboard_alone_reaches_a_page_a_pool_and_a_range(server, visit):
    tab = visit(server.url)
    keyboard = tab.page.keyboard

    def press_on(text):
        for _ in range(40):
            keyboard.press("Tab")
            if tab.page.evaluate("document.activeElement.innerText").strip() == text:
                keyboard.press("Enter")
                return
        pytest.fail(f"Tab never reaches {text}")

    press_on("Slots")
    tab.drawn()
    press_on("1h")
    tab.drawn()
    press_on("quantum 20 s")
    # A key pressed before the list has moved the focus would choose another option.
    focused = tab.page.locator(".dash-dropdown-content input:focus")
    expect(focused).to_have_value("sim:sawtooth:quantum-20")
    keyboard.press("ArrowDown")
    expect(focused).to_have_value("sim:sawtooth:quantum-10")
    keyboard.press("Enter")
    tab.wait_for("() => location.search.includes('quantum-10')")
    assert tab.params == {"from": ["now-1h"], "pool": ["sim:sawtooth:quantum-10"]}


def test_config_lines_are_copied(server, visit):
    tab = visit(server.url + "?paused=1")
    tab.context.grant_permissions(["clipboard-read"])
    tab.page.get_by_role("button", name="Copy these lines").last.click()
    expect(tab.page.locator("#confirmation")).to_have_text("Copied")
    copied = tab.page.evaluate("navigator.clipboard.readText()")
    assert copied.splitlines()[-1] == "STATISTICS_WINDOW_QUANTUM = 1"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name == "rounding" else pytest.mark.long)
        for name in scenario_names()
        if name != "campus"
    ],
)
def test_open_a_scenario_change_a_knob_and_export(server, visit, name):
    tab = visit(f"{server.url}scenarios?scenario={name}")
    expect(tab.page.locator(".badge.fault").first).to_be_visible()
    expect(tab.page.locator(".badge.remedy").first).to_be_visible()
    before = tab.csv("Outcome")
    tab.fill({"Change a knob": "NUM_CPUS", "to": "1"})
    tab.submit("Run")
    after = tab.csv("Outcome")
    assert [row["Variant"] for row in after] == [row["Variant"] for row in before]
    assert after != before
    # Bars of the outcome may come first, and the browser writes their CSV.
    samples = tab.rows(tab.page.locator(".card:has(.chart) a[download]").first)
    assert samples[0]["pool"].startswith(f"sim:{name}:")
