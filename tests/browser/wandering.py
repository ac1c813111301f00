"""A viewer who uses a page's controls at random, and checks after each use that all is well.

It knows no page. It finds links, lists, forms and charts by the markup that the widgets share, so
a new page is covered as soon as it is in the menu.
"""

import json
import random
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import Error as PlaywrightError

from tests.dashboard.pages.reading import Piece, refresh_request, text_of
from tests.dashboard.test_page_messages import FLAG

SELECTORS = {
    "page": "#menu a, #heading a",
    "link": "#time a, main > [id] a[data-nav]",
    "list": ".control",
    "form": ".form:has(.submit)",
    "chart": ".chart:has(.nsewdrag)",
    "command": "[data-command]:not([aria-disabled=true], [aria-label='Delete the board'])",
}
WEIGHTS = {"page": 5, "link": 4, "list": 8, "form": 8, "chart": 2, "command": 4}
HISTORY_WEIGHTS = {"back": 1.5, "forward": 1, "reload": 0.3}
TYPED = ("", "0", "7", "90", "soon", "<b>x</b>")
RANGES = (
    *(("now-20m", ""), ("now-3m", "now"), ("now-1h", "now-2m"), ("", ""), ("", "now-1m")),
    *(("yesterday 22:00", "23:00"), ("2025-11-02 00:00", "03:00"), ("2026-01-01", "")),
    *(("now-1h", "now-2h"), ("teatime", ""), ("now-1h", "9999-01-01")),
)
# Live samples may change a page between two looks at it.
LOOKS = 4

CONTROLS = """selectors => Object.entries(selectors).flatMap(([kind, selector]) =>
    [...document.querySelectorAll(selector)].flatMap((element, index) => {
        // A form that is folded away can be unfolded.
        const outer = (kind === "form" && element.closest("details")) || element;
        if (!outer.checkVisibility()) return [];
        const text = element.matches("a") ? element.textContent : "";
        const path = element.closest("#menu, .page-head") ? "" : location.pathname;
        return { kind, index, name: element.dataset.form ?? element.ariaLabel ?? text, path };
    }))"""
CHOSEN = """([param, values]) => {
    const found = new URLSearchParams(location.search).getAll(param).filter(Boolean);
    return found.length === values.length && values.every(value => found.includes(value));
}"""
SHOWN = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const texts = (root, selector) => [...root.querySelectorAll(selector)].map(e => e.textContent);
    return {
        headings: texts(document, "h1, h2"),
        current: texts(document, "a[aria-current=page], a[aria-current=true]"),
        lists: all(".control").map(list => texts(list, ".dash-dropdown-value-item").sort()),
        fields: all(".field input, .field textarea").map(box => box.value),
    };
}"""
# An axis of a few bars is rounded to their edges, so that a zoom may give the same range again.
CAN_ZOOM = """chart => {
    const { meta, xaxis } = chart.querySelector(".js-plotly-plot").layout;
    return Boolean(meta) && Date.parse(xaxis.range[1]) - Date.parse(xaxis.range[0]) > 45000;
}"""
REPEATED_IDS = """() => [...document.querySelectorAll("[id^=chart-], [id^=table-], [id^='{']")]
    .map(element => element.id).filter((id, place, ids) => ids.indexOf(id) < place)"""


class Control(NamedTuple):
    kind: str
    index: int = 0
    name: str = ""
    # The page that it belongs to. The menu and the header belong to none.
    path: str = ""


def _labels(dropdown):
    values = dropdown["value"] if dropdown["multi"] else [dropdown["value"]]
    return sorted(option["label"] for option in dropdown["options"] if option["value"] in values)


def _shown_by(page):
    """As SHOWN, but from the server's answer."""
    return {
        "headings": [text_of(each["children"]) for each in page.props("H1") + page.props("H2")],
        "current": [
            text_of(link["children"])
            for link in page.props("A")
            if link.get("aria-current") in ("page", "true")
        ],
        "lists": [_labels(dropdown) for dropdown in page.props("Dropdown")],
        "fields": [box["value"] for box in page.props("Input", "Textarea")],
    }


class Wanderer:
    def __init__(self, tab, seed):
        self.tab = tab
        self.page = tab.page
        self.random = random.Random(seed)
        self.uses = Counter()
        self.trail = []
        # A form that was refused keeps what was typed, which no address holds.
        self._has_typed = False

    def explore(self, address, steps):
        """As `wander`, but it comes back to `address` whenever it has left that page."""
        for step in range(steps):
            if not step or urlsplit(self.page.url).path != urlsplit(address).path:
                self.tab.turn_to(address)
            self.wander(1, ignored=("page",))

    def wander(self, steps, ignored=()):
        for _ in range(steps):
            control = self._pick(ignored)
            self.trail.append(f"{self.page.url}: {control.kind} {control.name}")
            try:
                getattr(self, f"_use_{control.kind}")(control)
                self._check()
            except Exception as error:
                error.add_note("\n".join(["The last steps:", *self.trail[-8:], self.page.url]))
                raise

    def _pick(self, ignored):
        """A control at random, with the odds on those that have been used least."""
        controls = [Control(**each) for each in self.page.evaluate(CONTROLS, SELECTORS)]
        self.random.shuffle(controls)
        odds = {}
        for kind, weight in WEIGHTS.items():
            of_kind = [control for control in controls if control.kind == kind]
            if of_kind and kind not in ignored:
                control = min(of_kind, key=self._times_used)
                odds[control] = weight / (1 + self._times_used(control)) ** 0.5
        can_go = self.page.evaluate("[navigation.canGoBack, navigation.canGoForward, true]")
        for (kind, weight), possible in zip(HISTORY_WEIGHTS.items(), can_go, strict=True):
            odds[Control(kind)] = weight if possible else 0
        [control] = self.random.choices(list(odds), list(odds.values()))
        self.uses[control._replace(index=0)] += 1
        return control

    def _times_used(self, control):
        return self.uses[control._replace(index=0)]

    def _element(self, control):
        return self.page.locator(SELECTORS[control.kind]).nth(control.index)

    def _use_link(self, control):
        link = self._element(control)
        target = urlsplit(link.evaluate("link => link.href"))
        link.click()
        self.tab.drawn()
        arrived = self.tab.params
        if "pool" not in parse_qs(target.query):
            arrived.pop("pool", None)
        assert (urlsplit(self.page.url).path, arrived) == (target.path, parse_qs(target.query)), (
            "a link led elsewhere"
        )

    _use_page = _use_link

    def _use_back(self, control, step=-1):
        expected = self.page.evaluate(
            "step => navigation.entries()[navigation.currentEntry.index + step].url", step
        )
        (self.page.go_back if step < 0 else self.page.go_forward)()
        self.tab.drawn()
        assert self.page.url == expected, "Back or Forward led elsewhere"

    def _use_forward(self, control):
        self._use_back(control, 1)

    def _use_reload(self, control):
        before = self.page.url
        self.page.reload()
        self.tab.drawn()
        self._has_typed = False
        assert self.page.url == before, "reloading led elsewhere"

    def _use_chart(self, control):
        self._element(control).scroll_into_view_if_needed()
        if self._element(control).evaluate(CAN_ZOOM):
            self.tab.zoom(0.3, 0.7, control.index)

    def _use_command(self, control):
        self._element(control).click()
        dialog = self.page.locator("dialog")
        if dialog.count():
            dialog.locator("input").fill(self.random.choice(TYPED))
            self.page.keyboard.press("Enter")
            self.tab.drawn()
            if dialog.count():
                assert dialog.locator(".message").is_visible(), "a dialog stays, and says nothing"
                self.page.keyboard.press("Escape")
        self.tab.drawn()

    def _use_form(self, control):
        form = self._element(control)
        form.evaluate("form => form.closest('details')?.setAttribute('open', '')")
        boxes = form.locator(".field input:visible, .field textarea:visible").all()
        if control.name == "range":
            for box, text in zip(boxes, self.random.choice(RANGES), strict=True):
                box.fill(text)
        else:
            for box in self.random.sample(boxes, min(len(boxes), self.random.randint(0, 2))):
                box.fill(self.random.choice([*TYPED, box.get_attribute("placeholder") or ""]))
        typed, before = self.page.evaluate(SHOWN)["fields"], self.page.url
        self.tab.refresh()
        assert self.page.evaluate(SHOWN)["fields"] == typed, "a refresh wiped what was typed"
        form.locator(".submit").click()
        self.tab.drawn()
        if self.page.locator(".message").count():
            self._has_typed = True
            assert form.locator(".message").is_visible(), "an error is not beside its form"
            assert self.page.url == before, "a refused form changed the address"
            self._check_text()
            self.page.keyboard.press("Escape")

    def _use_list(self, control):
        """Ticks or unticks an option, and half of the time undoes that."""
        element = self._element(control)
        before = json.loads(element.get_attribute("data-shown"))
        param = json.loads(element.locator(".dash-dropdown").get_attribute("id"))["param"]
        chosen = self._toggle(element, param, None)
        if chosen is not None and self.random.random() < 0.5:
            self._check()
            element = self.page.locator(f'.control[aria-label="{control.name}"]')
            self._toggle(element, param, chosen if isinstance(before, list) else before)

    def _toggle(self, element, param, value):
        """Clicks the option with `value`, or any. Returns its value, or None if there was none."""
        before = json.loads(element.get_attribute("data-shown"))
        element.locator(".dash-dropdown").click()
        # An empty list says so in such an element. A long one has a hidden option, to measure it.
        options = self.page.locator(".dash-dropdown-content .dash-dropdown-option:visible")
        options.first.wait_for()
        boxes = options.locator("input:enabled")
        values = boxes.evaluate_all("boxes => boxes.map(box => box.value)")
        several = isinstance(before, list)
        if value is None:
            ticked = [each for each in values if several and each in before]
            others = [each for each in values if each != before]
            value = self.random.choice(self.random.choice([ticked or others, others]) or [None])
        if value not in values:
            self.page.keyboard.press("Escape")
            return None
        self.trail.append(f"  option {value!r}")
        boxes.nth(values.index(value)).locator("xpath=ancestor::*[@role='option']").click()
        expected = set(before) ^ {value} if several else {value} - {""}
        # Dash passes a click on a moment later, and until then the page looks drawn.
        with suppress(PlaywrightError):
            self.tab.wait_for(CHOSEN, [param, sorted(expected)])
        self.tab.drawn()
        self.page.keyboard.press("Escape")
        assert set(self.tab.params.get(param, ())) == expected, "a choice is not in the address"
        return value

    def _check(self):
        address = self.page.url
        for _ in range(LOOKS):
            self.tab.refresh()
            assert self.page.url == address, "the address moved by itself"
            shown, reopened = self.page.evaluate(SHOWN), _shown_by(self._reopen())
            # A draft outlives a reload, and its form says that it is not saved.
            if self._has_typed or self.page.locator("[data-unsaved]").count():
                del shown["fields"], reopened["fields"]
            if shown == reopened:
                break
        assert shown == reopened, f"reopening the address shows {reopened}, not {shown}"
        errors = self.page.locator("#body > .notice.critical").all_inner_texts()
        assert errors == [], f"an error replaced the page: {errors}"
        assert self.page.evaluate(REPEATED_IDS) == []
        assert self.tab.problems == []
        self._check_text()

    def _check_text(self):
        flags = re.findall(f".*{FLAG.pattern}.*", self.page.locator("main").text_content())
        assert flags == [], "the page names a command-line flag"

    def _reopen(self):
        """What the server gives a browser that has nothing but the address."""
        origin = "{}://{}".format(*urlsplit(self.page.url))
        body = refresh_request(self.page.url, zone=self.tab.zone)
        reply = self.page.request.post(f"{origin}/_dash-update-component", data=body).json()
        return Piece(
            [part["children"] for part in reply["response"].values() if "children" in part]
        )
