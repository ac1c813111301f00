"""A browser tab on the console, and the things that a viewer does in it."""

import csv
import io
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tests.serving import PATIENCE, TOKENS

_DISABLED_FEATURES = (
    # An address bar that nobody sees, at a second of processor time for each window.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    # This list replaces Playwright's, so it repeats what would go online or hold up input.
    *("AimEnabled", "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "LensOverlay"),
    *("MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch"),
    *("PaintHolding", "DestroyProfileOnBrowserClose", "AvoidUnnecessaryBeforeUnloadCheckSync"),
)
CHROMIUM_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-gpu"),
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
]

DRAWN = """() => document.querySelector("h1")
    && !document.documentElement.matches("[data-loading], [data-submitting]")
    && !document.querySelector(".progress, .graph[aria-busy]")
    && [...document.querySelectorAll(".chart")].every(c => c.querySelector(".nsewdrag"))
    && [...document.querySelectorAll(".control")].every(c => c.querySelector(".dash-dropdown"))
    && [...document.querySelectorAll("[id^=table-]")].every(t => t.querySelector(".ag-cell"))"""
FOLLOW = """href => {
    const link = Object.assign(document.createElement("a"), { href });
    link.dataset.nav = "";
    document.body.appendChild(link).click();
    link.remove();
}"""
SET_HIDDEN = """value => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""
FIGURE = """index => {
    const plot = document.querySelectorAll(".js-plotly-plot")[index];
    const traces = plot.data.map(({ name, x, y, visible }) => ({ name, x, y, visible }));
    return { traces, x: plot.layout.xaxis.range, y: plot.layout.yaxis.range };
}"""


class Visit:
    def __init__(
        self, browser, url, width=1280, height=900, zone="America/Chicago", dark=False, guest=False
    ):
        self.problems = []
        self.zone = zone
        self.context = browser.new_context(
            viewport={"width": width, "height": height},
            timezone_id=zone,
            color_scheme="dark" if dark else "light",
        )
        self.context.set_default_timeout(PATIENCE * 1000)
        self.page = self.context.new_page()
        self._origin = "{}://{}/".format(*urlsplit(url))
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("request", self._requested)
        if not guest:
            self.context.request.get(f"{self._origin}healthz?token={TOKENS[urlsplit(url).port]}")
        self.go(url)

    def _logged(self, message):
        if message.type == "error":
            self.problems.append(message.text)

    def _requested(self, request):
        if not request.url.startswith((self._origin, "data:", "blob:")):
            self.problems.append(f"outside request to {request.url}")

    def go(self, url):
        self.page.goto(url)
        self.drawn()

    def turn_to(self, url):
        """As by a link inside the console, which is quicker than loading it again."""
        self.page.evaluate(FOLLOW, url)
        self.drawn()

    def wait_for(self, script, argument=None):
        # Playwright's own wait evaluates text, which the content security policy forbids.
        self.page.evaluate(
            f"""async argument => {{
                const deadline = Date.now() + {PATIENCE * 1000};
                while (!({script})(argument)) {{
                    if (Date.now() > deadline) throw new Error("waited in vain");
                    await new Promise(resolve => setTimeout(resolve, 50));
                }}
            }}""",
            argument,
        )

    def drawn(self):
        self.wait_for(DRAWN)

    def follow(self, text):
        self.page.get_by_role("link", name=text, exact=True).first.click()
        self.drawn()

    def fill(self, fields):
        for label, text in fields.items():
            self.page.get_by_label(label, exact=True).fill(text)

    def submit(self, button):
        """Presses a form's button, and waits for the page that it leads to."""
        before = self.page.url
        self.page.get_by_role("button", name=button, exact=True).click()
        self.wait_for("before => location.href !== before", before)
        self.drawn()

    def choose(self, label, option):
        before = self.page.url
        self.page.locator(".control", has_text=label).locator(".dash-dropdown").first.click()
        self.page.keyboard.type(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        self.wait_for("before => location.href !== before", before)
        self.page.keyboard.press("Escape")
        self.drawn()

    def refresh(self):
        """Has the page refresh now, as it does every few seconds, and waits for the answer."""
        self.page.evaluate("document.documentElement.dataset.loading = ''; caraway.refresh()")
        self.drawn()

    def refreshes(self, count):
        for _ in range(count):
            with self.page.expect_response(lambda reply: "_dash-update-component" in reply.url):
                pass

    @property
    def params(self):
        return parse_qs(urlsplit(self.page.url).query)

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.page.locator(".card", has=heading).first

    def figure(self, index=0):
        return self.page.evaluate(FIGURE, index)

    def zoom(self, left, right, index=0):
        """Drags across a chart, between two fractions of its width."""
        box = self.page.locator(".nsewdrag").nth(index).bounding_box()
        y = box["y"] + box["height"] / 2
        before = self.page.url
        self.page.mouse.move(box["x"] + left * box["width"], y)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + right * box["width"], y, steps=4)
        self.page.mouse.up()
        self.wait_for("before => location.href !== before", before)
        self.drawn()

    def download(self, control):
        # Chromium drops, without a word, any download after the tenth in a second.
        self.page.wait_for_timeout(120)
        with self.page.expect_download() as started:
            control.click()
        return Path(started.value.path()).read_bytes()

    def csv(self, title):
        """The rows of the CSV of the first chart or table with this title."""
        return self.rows(self.card(title).get_by_text("CSV").first)

    def rows(self, link):
        return list(csv.DictReader(io.StringIO(self.download(link).decode("utf-8-sig"))))

    def upload(self, button, *files):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name=button).click()
        chooser.value.set_files(files)
