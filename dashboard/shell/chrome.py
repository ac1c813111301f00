"""What surrounds every page: the menu, the heading and the sampling status."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from dash import html

from caraway.errors import CarawayError
from caraway.text.counts import count_of
from dashboard.context.console import Role
from dashboard.context.view import HOW_TO_SIGN_IN, View
from dashboard.pages.page import Page
from dashboard.pages.runs.clone_link import what_if_button
from dashboard.widgets import blocks, controls, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.commands import PIN_QUESTION


def _address(view: View, page: Page) -> str:
    """The address of `page`, with as much of this view's zone, range and pool as it can show."""
    if view.shows_run or page.shows_run:
        return view.link(page.path)
    carried = ("from", "to", "utc") if page.has_range(view) else ("utc",)
    params = {name: view.params.get(name) for name in carried}
    pools = view.params.getlist("pool")
    if len(pools) == 1 and page.of_one_pool:
        params["pool"] = pools[0]
    return view.link(page.path, params)


def menu(view: View, present: Page | None, groups: Mapping[str, Iterable[Page]]) -> list[Part]:
    parts: list[Part] = []
    for group, pages in groups.items():
        parts += [html.Span(group, className="group"), *_links(view, present, pages)]
    return [*parts, _guest_note(view), _board_titles(view)]


def _guest_note(view: View) -> Part:
    if view.console.role != Role.GUEST:
        return None
    text = f"A guest sees simulated pools and runs what-ifs, and changes nothing. {HOW_TO_SIGN_IN}"
    return html.Details([html.Summary("Guest: sign in"), html.P(text)], className="guest")


def _board_titles(view: View) -> Part:
    """What the Pin dialog offers, on whatever page."""
    titles = []
    with suppress(CarawayError):  # Boards says what is wrong.
        titles = [entry.board.title for entry in view.shared.boards.entries()]
    return html.Datalist([html.Option(value=title) for title in titles], id=PIN_QUESTION.choices)


def _links(view: View, present: Page | None, pages: Iterable[Page]) -> list[Part]:
    entries: dict[str, Page] = {}
    role = view.console.role
    for page in pages:
        if role.may_open(page.users_see) and (page.path != "my-jobs" or role == Role.USER):
            entries.setdefault(page.title, page)
    return [
        blocks.link(
            [blocks.icon(page.path), title],
            _address(view, page),
            aria_current="page" if present and present.title == title else "false",
        )
        for title, page in entries.items()
    ]


def heading(view: View, present: Page, pages: Iterable[Page]) -> list[Part]:
    tabs = [
        (page.tab, _address(view, page), page is present)
        for page in pages
        if page.tab and page.title == present.title
    ]
    parts = [html.H1(present.title), controls.segments("Tabs", tabs) if tabs else None]
    # Tabs include one called What if.
    if present.of_one_pool and not view.shows_run and not tabs:
        with suppress(CarawayError):  # The body says what is wrong.
            parts.append(what_if_button(view, view.pool))
    return parts


def status(view: View) -> list[Part]:
    health = view.console.health()
    store = view.console.store
    pools = view.params.getlist("pool") if not view.shows_run else []
    spans = [store.span(name) for name in pools] or list(store.pool_spans().values())
    newest = max((span[1] for span in spans if span), default=None)
    age = "" if view.console.hidden().pools else "no samples yet"
    if newest is not None:
        whose = "this pool's " if len(pools) == 1 else ""
        age = f"{whose}newest sample {readable.duration(max(0, int(view.now) - newest))} old"
    state = "Sampling" if health.sampling else "Not sampling"
    if health.sampling and health.catching_up:
        state = "Filling in history"
    polls = filter(None, map(store.last_poll, health.pools if health.sampling else ()))
    if failing := sum(not poll.ok for poll in polls):
        state = f"{count_of(failing, 'pool')} failing"
    if view.paused:
        state += ", page paused"
    return [
        html.Span(className="dot good" if health.sampling and not failing else "dot bad"),
        html.Span([html.Strong(state), html.Span(age)]),
    ]


def banners(view: View) -> list[Part]:
    """What is wrong with the sampling itself, on whatever page the viewer is."""
    health = view.console.health()
    store = view.console.store
    found: list[Part] = [blocks.notice(text, "critical") for text in store.problems()[:3]]
    if view.console.hidden().pools:
        text = f"This console has real pools too, which a guest cannot see. {HOW_TO_SIGN_IN}"
        found.append(blocks.notice(text))
    if view.console.role == Role.USER and view.path in ("jobs", "usage") and not view.shows_run:
        found.append(blocks.notice("This page counts only your own jobs."))
    if health.problem:
        found.append(blocks.notice(health.problem, "critical"))
    if not view.console.read_only:
        problems = (file.problem for file in view.console.watched)
        found += [blocks.notice(text, "warning") for text in problems if text]
    for pool in health.pools:
        poll = store.last_poll(pool)
        # A kiosk has room only for its own line on each pool.
        if poll and view.is_kiosk and view.path == "boards":
            continue
        if poll and not poll.ok:
            text = f"{poll.message}. Charts show a gap, and Caraway keeps trying."
            found.append(blocks.notice([html.Strong(f"Cannot sample {pool}: "), text], "critical"))
        elif poll and poll.message:
            found.append(blocks.notice([html.Strong(f"{pool}: "), poll.message], "warning"))
    return found
