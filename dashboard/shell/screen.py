"""Turns a URL into the parts of the screen, and shares the work between viewers."""

import hashlib
import threading
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import orjson
from cachetools import TLRUCache, TTLCache, cached
from dash import html

from caraway.errors import CarawayError, InputError
from caraway.experiments.run_queue import RunStatus
from caraway.findings import Finding, check_pool
from caraway.model.records import PoolInfo
from dashboard.pages.menu import PAGES
from dashboard.pages.page import Draw, Page
from dashboard.shell import chrome
from dashboard.shell.console import Console
from dashboard.shell.run_links import UnfinishedRunError, run_request
from dashboard.shell.view import Changes, NoPoolsError, View, Viewer, read_params
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

PAGE_PARTS = ("menu", "heading", "time", "inputs", "controls", "body")
# These are kept fresh even while a page is paused.
STATUS_PARTS = ("status", "banners")

MAX_ADDRESS = 64 * 2**10
MAX_CACHED_BYTES = 32 * 2**20
# A page is drawn again when its charts have moved by about a pixel, or after a minute.
PIXELS, LONGEST_KEEP = 1000, 60.0
# Drawing slows as a crowd grows. Keeping a slow page longer leaves time to answer everyone.
KEEP_PER_SECOND_DRAWN = 10
# Asked any sooner during a back-fill, a browser would start over before its first charts showed.
REFRESH_MS, FILLING_MS, PROGRESS_MS = 2000, 500, 200
MAX_CHECKED_POOLS, FINDINGS_KEEP = 256, 30.0
MAX_CACHED_STATUSES, STATUS_KEEP = 64, 1.0


class Drawn(NamedTuple):
    json: bytes
    digest: str


class Screen(NamedTuple):
    parts: dict[str, Drawn]
    keep_seconds: float
    # How long the browser waits before it asks again.
    wait_ms: int = REFRESH_MS


def _drawn(parts: Sequence[Part]) -> Drawn:
    json = orjson.dumps(parts, default=lambda component: component.to_plotly_json())
    return Drawn(json, hashlib.blake2b(json, digest_size=8).hexdigest())


def _progress(status: RunStatus) -> list[Part]:
    if status.state in ("failed", "cancelled"):
        text = status.message or "This run was cancelled."
        note = blocks.notice(text, "critical" if status.state == "failed" else "info")
        return [note, controls.form("restart", [], "Run again")]
    text = "Waiting for a free worker…" if status.state == "queued" else "Simulating…"
    bar = html.Progress(value=str(status.fraction), max="1", **blocks.attributes(aria_label=text))
    cancel = controls.form("cancel", [], "Cancel")
    return [html.Div([html.P(f"{text} {status.fraction:.0%}"), bar, cancel], className="progress")]


def _cancel(view: View, fields: Mapping[str, str]) -> Changes:
    view.console.runs.cancel(run_request(view.console, view.params))
    return {}


def _restart(view: View, fields: Mapping[str, str]) -> Changes:
    view.console.runs.forget(run_request(view.console, view.params))
    return {}


FORMS = {"range": chrome.set_range, "cancel": _cancel, "restart": _restart}


def _mistake(view: View, error: CarawayError) -> list[Part]:
    if isinstance(error, NoPoolsError):
        if view.console.health().sampling:
            return [html.P("Waiting for the first samples…", className="progress")]
        return [blocks.notice([f"{error} ", blocks.link("Open Overview", view.link("overview"))])]
    reset = blocks.link("Reset this page", view.link(view.path))
    return [blocks.notice([f"{error} ", reset], "critical")]


def _draw_or_nothing(draw: Draw, view: View) -> Sequence[Part]:
    """The body reports the mistake, once."""
    try:
        return draw(view)
    except (CarawayError, UnfinishedRunError):
        return []


class Screens:
    def __init__(self, console: Console) -> None:
        self._console = console
        screens: TLRUCache[object, Screen] = TLRUCache(
            MAX_CACHED_BYTES,
            ttu=lambda key, screen, now: now + screen.keep_seconds,
            timer=console.clock,
            getsizeof=lambda screen: MAX_ADDRESS + sum(len(p.json) for p in screen.parts.values()),
        )
        findings: TTLCache[object, list[Finding]] = TTLCache(
            MAX_CHECKED_POOLS, FINDINGS_KEEP, console.clock
        )
        statuses: TTLCache[object, dict[str, Drawn]] = TTLCache(
            MAX_CACHED_STATUSES, STATUS_KEEP, console.clock
        )
        # With a condition, viewers of one URL wait for one drawing instead of each making it.
        self.page = cached(screens, self._key, condition=threading.Condition())(self._draw)
        self.status = cached(statuses, self._key, condition=threading.Condition())(self._status)
        self._findings = cached(findings, self._key, condition=threading.Condition())(self._check)

    def _key(self, *arguments: Hashable) -> Hashable:
        """With the minute in it, a clock that is set back cannot keep an entry alive."""
        return *arguments, self._console.clock() // 60

    def forget(self) -> None:
        """After a write, so that its effect shows at once."""
        self._findings.cache_clear()
        self.page.cache_clear()
        self.status.cache_clear()

    def view(self, pathname: str, search: str, viewer: Viewer) -> tuple[Page | None, View]:
        console = self._console
        path = f"{pathname}/".removeprefix(console.url_prefix).strip("/")
        page = PAGES.get(path or ("overview" if console.has_live_pools else "compare"))
        params = read_params(search)
        shows_run = "run" in params or bool(page and page.shows_run)
        path = page.path if page else ""
        return page, View(console, path, params, viewer, console.clock(), self._findings, shows_run)

    def _status(self, pathname: str, search: str, viewer: Viewer) -> dict[str, Drawn]:
        _, view = self.view(pathname, search, viewer)
        return {
            "status": _drawn(_draw_or_nothing(chrome.status, view)),
            "banners": _drawn(self._banners(view)),
        }

    def submit(
        self, form: str, fields: Mapping[str, str], pathname: str, search: str, viewer: Viewer
    ) -> str:
        """Handles a form, and gives the address to show next."""
        page, view = self.view(pathname, search, viewer)
        handler = {**FORMS, **(page.forms if page else {})}.get(form)
        if handler is None:
            raise InputError("this page has no such form; load it again")
        if page:
            page.prepare(view)
        changes = handler(view, fields)
        if not changes:
            self.forget()  # The form changed something other than the address.
        return view.href(changes)

    def _check(self, pool: PoolInfo) -> list[Finding]:
        store, span = self._console.store, self._console.store.span(pool.name)
        # Only a live pool's ads can be late: the others are judged as of their last sample.
        now = span[1] if span and pool.origin != "live" else self._console.clock()
        return check_pool(store, pool.name, self._console.current_thresholds(), now)

    @staticmethod
    def _banners(view: View) -> Sequence[Part]:
        try:
            return chrome.banners(view)
        except CarawayError as error:
            return [blocks.notice(str(error), "critical")]

    def _draw(self, pathname: str, search: str, viewer: Viewer) -> Screen:
        page, view = self.view(pathname, search, viewer)
        parts: dict[str, Sequence[Part]] = dict.fromkeys(PAGE_PARTS, ())
        parts["menu"] = chrome.menu(view, page, PAGES.values())
        if page is None:
            parts["heading"] = [html.H1("No such page")]
            parts["body"] = [blocks.notice(f"There is no page at {pathname}. Use the menu.")]
            return Screen({name: _drawn(part) for name, part in parts.items()}, LONGEST_KEEP)

        keep = page.refresh_seconds
        filling, running = view.console.health().catching_up, False
        try:
            page.prepare(view)
            parts["body"] = page.body(view)
            if page.has_range(view):
                keep = max(keep, (view.range[1] - view.range[0]) / PIXELS)
        except UnfinishedRunError as unfinished:
            parts["body"] = _progress(unfinished.status)
            running = unfinished.status.state in ("queued", "running")
        except CarawayError as error:
            parts["body"] = _mistake(view, error)
        parts["heading"] = chrome.heading(view, page, PAGES.values())
        parts["time"] = _draw_or_nothing(lambda v: chrome.time_tools(v, page.has_range(v)), view)
        parts["inputs"] = _draw_or_nothing(page.inputs, view)
        parts["controls"] = _draw_or_nothing(page.controls, view)
        drawn = {name: _drawn(part) for name, part in parts.items()}
        cost = view.console.clock() - view.now
        if running or filling:
            return Screen(drawn, 0, PROGRESS_MS if running else FILLING_MS)
        return Screen(drawn, min(max(keep, KEEP_PER_SECOND_DRAWN * cost), LONGEST_KEEP))
