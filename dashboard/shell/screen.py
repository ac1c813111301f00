"""Turns a URL into the parts of the screen, and shares the work between viewers."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import UTC
from functools import partial
from typing import Any, NamedTuple

import orjson
from cachetools import TLRUCache, TTLCache, cached
from dash import html

from caraway.errors import CarawayError, ForbiddenError, InputError
from caraway.findings import Finding
from caraway.findings.judge import judge_pool
from caraway.model.records import PoolInfo
from caraway.overview.survey import Survey
from caraway.store import reading_once
from caraway.store.users import UsersStore
from dashboard.charts.cards import full_screen
from dashboard.charts.pins import pin_chart
from dashboard.context.console import Console, Role
from dashboard.context.view import NoPoolsError, Shared, View, Viewer, read_params
from dashboard.pages.menu import MENU, PAGES
from dashboard.pages.page import Draw, Page
from dashboard.shell import chrome, range_tools
from dashboard.shell.page_charts import board_library, charts_of
from dashboard.widgets import blocks, run_progress
from dashboard.widgets.blocks import Part

PAGE_PARTS = ("menu", "heading", "time", "inputs", "controls", "body")
# These are kept fresh even while a page is paused.
STATUS_PARTS = ("status", "banners")

MAX_ADDRESS = 64 * 2**10
MAX_WARNINGS = 5
MAX_CACHED_BYTES = 32 * 2**20
# A page is drawn again when its charts have moved by about a pixel, or after a minute.
PIXELS, LONGEST_KEEP = 1000, 60.0
# Drawing slows as a crowd grows. Keeping a slow page longer leaves time to answer everyone.
KEEP_PER_SECOND_DRAWN = 10
# Asked any sooner during a back-fill, a browser would start over before its first charts showed.
REFRESH_MS, FILLING_MS, PROGRESS_MS = 2000, 500, 200
SHORTEST_PAUSE_MS = 25
MAX_CHECKED_POOLS, FINDINGS_KEEP = 256, 30.0
MAX_CACHED_STATUSES, STATUS_KEEP = 64, 1.0
OWN_PAGE_KEEP = 30.0

NOT_OPEN = "this page needs more than your sign-in allows"

FORMS = {"range": range_tools.set_range, "pin": pin_chart, **run_progress.FORMS}


class Drawn(NamedTuple):
    json: bytes
    digest: str


class Screen(NamedTuple):
    parts: dict[str, Drawn]
    keep_seconds: float
    # How long the browser waits before it asks again.
    wait_ms: int = REFRESH_MS
    # The pool on view, if the address does not name it. The browser adds it there.
    default_pool: str | None = None


def _serialised(parts: Sequence[Part]) -> Drawn:
    json = orjson.dumps(parts, default=lambda component: component.to_plotly_json())
    return Drawn(json, hashlib.blake2b(json, digest_size=8).hexdigest())


def _serialised_parts(**parts: Sequence[Part]) -> dict[str, Drawn]:
    return {name: _serialised(parts.get(name, ())) for name in PAGE_PARTS}


def _refusal(view: View, heading: str, text: str) -> Screen:
    parts = _serialised_parts(
        menu=chrome.menu(view, None, MENU), heading=[html.H1(heading)], body=[blocks.notice(text)]
    )
    return Screen(parts, LONGEST_KEEP)


def _error_notice(view: View, error: CarawayError) -> list[Part]:
    if isinstance(error, NoPoolsError):
        if view.console.hidden().pools:
            return []  # The banner says how to get in.
        if view.console.health().sampling:
            return [html.P("Waiting for the first samples…", className="progress")]
        return [blocks.notice([f"{error} ", blocks.link("Open Overview", view.link("overview"))])]
    reset = blocks.link("Reset this page", view.link(view.path))
    return [blocks.notice([f"{error} ", reset], "critical")]


def _draw_or_nothing(draw: Draw, view: View) -> Sequence[Part]:
    """The body reports the mistake, once."""
    try:
        return draw(view)
    except CarawayError:
        return []


def _name_default_pool(page: Page, view: View) -> str | None:
    """Otherwise a link would show another pool once an import had changed the default."""
    if page.shows_run or not page.of_one_pool or "pool" in view.params or not view.pools:
        return None
    view.params["pool"] = view.pool.name
    return view.pool.name


def _drop_unusable_range(page: Page, view: View) -> None:
    """A range that the page cannot show is not passed on by its links either."""
    if page.has_range(view):
        try:
            view.read_range(*view.range_params, UTC)
            return
        except InputError as error:
            if error.option is None:
                raise
            view.warn(f"The default range is shown, because {error}.")
    view.params.poplist("from")
    view.params.poplist("to")


def _body(page: Page, view: View) -> list[Part]:
    _drop_unusable_range(page, view)
    body = page.body(view)
    if (enlarged := full_screen(view)) is not None:
        body = [enlarged]
    elif "full" in view.params:
        view.warn("That chart is not on the page in this range. Esc shows the menu again.")
    elif view.as_of:
        body = [html.P(view.as_of[1], className="help as-of"), *body]
    lines = [html.P(text) for text in view.warnings[:MAX_WARNINGS]]
    return [blocks.notice(lines, "warning") if lines else None, *body]


class Screens:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._edition, self._last_asked = object(), 0.0
        survey = Survey(console.store, console.thresholds)
        self._shared = Shared(survey, board_library(console), charts_of)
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
        self._page = cached(screens, self._key, condition=threading.Condition())(self._draw_in_turn)
        self._statuses = cached(statuses, self._key, condition=threading.Condition())(self._status)
        self._findings = cached(findings, self._key, condition=threading.Condition())(self._check)

    def _key(self, *arguments: Hashable) -> Hashable:
        """A clock that is set back cannot keep an entry alive."""
        now, before = self._console.clock(), self._last_asked
        self._last_asked = now
        if now < before - STATUS_KEEP:
            self._edition = object()
        return *arguments, self._edition

    def forget(self) -> None:
        """After a write, so that its effect shows at once."""
        # A drawing that began before the write ends after this, and must not be served.
        self._edition = object()
        self._findings.cache_clear()
        self._page.cache_clear()
        self._statuses.cache_clear()
        if isinstance(store := self._console.store, UsersStore):
            store.forget()

    def page(self, pathname: str, search: str, viewer: Viewer) -> Screen:
        return self._page(pathname, search, self._sharing(pathname, viewer))

    def status(self, pathname: str, search: str, viewer: Viewer) -> dict[str, Drawn]:
        return self._statuses(pathname, search, viewer._replace(user=""))

    def _page_at(self, pathname: str) -> Page | None:
        console = self._console
        first = "overview" if console.opens_on_overview else "compare"
        first = "my-jobs" if console.role == Role.USER else first
        return PAGES.get(f"{pathname}/".removeprefix(console.url_prefix).strip("/") or first)

    def _sharing(self, pathname: str, viewer: Viewer) -> Viewer:
        """A page of totals is the same for all users."""
        page = self._page_at(pathname)
        is_own = self._console.role != Role.USER or (page and page.users_see == "own")
        return viewer if is_own else viewer._replace(user="")

    def view(self, pathname: str, search: str, viewer: Viewer) -> tuple[Page | None, View]:
        console, page = self._console.as_user(viewer.user), self._page_at(pathname)
        params = read_params(search)
        shows_run = "run" in params or bool(page and page.shows_run)
        path = page.path if page else ""
        now, findings = console.clock(), self._findings
        return page, View(console, path, params, viewer, now, findings, self._shared, shows_run)

    @reading_once()
    def _status(self, pathname: str, search: str, viewer: Viewer) -> dict[str, Drawn]:
        page, view = self.view(pathname, search, viewer)
        is_open = page and view.console.role.may_open(page.users_see)
        own = _draw_or_nothing(page.banners, view) if page and is_open else ()
        return {
            "status": _serialised(_draw_or_nothing(chrome.status, view)),
            "banners": _serialised([*own, *self._banners(view)]),
        }

    def submit(
        self, form: str, fields: Mapping[str, str], pathname: str, search: str, viewer: Viewer
    ) -> tuple[str, bool]:
        """The address to show after a form, and whether anything else may have changed."""
        page, view = self.view(pathname, search, self._sharing(pathname, viewer))
        if page and not view.console.role.may_open(page.users_see):
            raise ForbiddenError(NOT_OPEN)
        handler = {**FORMS, **(page.forms if page else {})}.get(form)
        if handler is None:
            raise InputError("this page has no such form; load it again")
        if page:
            page.prepare(view)
        changes = handler(view, fields)
        return view.href(changes), not any(changes.values())

    def _check(self, pool: PoolInfo) -> list[Finding]:
        store, thresholds = self._console.store, self._console.thresholds
        found = judge_pool(
            store, pool.name, self._console.clock(), thresholds, defer=lambda work: None
        )
        return [each for each in found if not each.undecided]

    @staticmethod
    def _banners(view: View) -> Sequence[Part]:
        try:
            return chrome.banners(view)
        except CarawayError as error:
            return [blocks.notice(str(error), "critical")]

    def _draw_in_turn(self, pathname: str, search: str, viewer: Viewer) -> Screen:
        asked = self._console.clock()
        with self._console.turn(), self._console.drawings.take():
            return self._draw(pathname, search, viewer, asked)

    @reading_once()
    def _draw(self, pathname: str, search: str, viewer: Viewer, asked: float) -> Screen:
        page, view = self.view(pathname, search, viewer)
        if page is None:
            return _refusal(view, "No such page", f"There is no page at {pathname}. Use the menu.")
        if not view.console.role.may_open(page.users_see):
            return _refusal(view, page.title, f"{NOT_OPEN.capitalize()}.")
        default_pool, run = None, None
        keep = page.refresh_seconds
        try:
            page.prepare(view)
            run = run_progress.request_run(view)
            if run and run.run is None:
                body, keep = run_progress.progress(view, run), 0
            else:
                view.finished_run = run.run if run else None
                default_pool = _name_default_pool(page, view)
                body = _body(page, view)
                if page.has_range(view):
                    pixel = (view.range[1] - view.range[0]) / PIXELS
                    keep = max(keep, min(pixel, page.longest_keep))
        except CarawayError as error:
            body = _error_notice(view, error)
        time_tools = partial(range_tools.time_tools, has_range=page.has_range(view))
        parts = _serialised_parts(
            menu=chrome.menu(view, page, MENU),
            heading=chrome.heading(view, page, PAGES.values()),
            time=_draw_or_nothing(time_tools, view),
            inputs=_draw_or_nothing(page.inputs, view),
            controls=_draw_or_nothing(page.controls, view) if run is None or run.run else (),
            body=body,
        )
        if run and run.state in ("queued", "running"):
            return Screen(parts, 0, progress_pause(run.seconds_left))
        if view.console.health().catching_up or view.is_unfinished:
            return Screen(parts, 0, FILLING_MS, default_pool)
        cost = view.console.clock() - asked
        keep = min(max(keep, KEEP_PER_SECOND_DRAWN * cost), LONGEST_KEEP)
        # Nobody shares a user's own page, so it is not asked for before it is due.
        is_unshared = view.console.role == Role.USER and viewer.user
        keep = max(keep, OWN_PAGE_KEEP) if is_unshared else keep
        return Screen(parts, keep, round(1000 * keep) if is_unshared else REFRESH_MS, default_pool)


class ScreensByRole:
    """A drawing, a finding or a ranking is shared only among viewers who may see the same."""

    def __init__(
        self, consoles: Mapping[Role, Console], callers_console: Callable[[], Console]
    ) -> None:
        self._callers_console = callers_console
        self._screens = {role: Screens(console) for role, console in consoles.items()}

    def current(self) -> Screens:
        return self._screens[self._callers_console().role]

    def where(self, pathname: str, search: str, viewer: Viewer) -> tuple[str, str, Viewer]:
        return pathname, search, viewer._replace(user=self._callers_console().user)

    def forget(self) -> None:
        for screens in self._screens.values():
            screens.forget()

    def submit(self, form: str, fields: Mapping[str, str], *where: Any) -> str:
        address, has_changed = self.current().submit(form, fields, *self.where(*where))
        # A user changes nothing, and must not be able to empty the caches of all the others.
        if has_changed and self._callers_console().role != Role.USER:
            (self.current() if self._callers_console().read_only else self).forget()
        return address


def progress_pause(seconds_left: float | None) -> int:
    """In milliseconds. A run that is about to end is asked about as it does."""
    if seconds_left is None:
        return PROGRESS_MS
    return round(min(max(1000 * seconds_left, SHORTEST_PAUSE_MS), PROGRESS_MS))
