"""The Dash app: an empty frame, and the callbacks that fill it from the URL."""

from typing import Any

import orjson
from dash import MATCH, ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component
from flask import Response, abort, request

from dashboard.context.view import Viewer
from dashboard.shell.document import create_document
from dashboard.shell.screen import MAX_ADDRESS, PAGE_PARTS, REFRESH_MS, STATUS_PARTS, ScreensByRole
from dashboard.widgets import blocks

PARTS = PAGE_PARTS + STATUS_PARTS
TICK = "tick.data"


def _frame(prefix: str) -> Component:
    theme = "Switch between light and dark"
    sidebar = [
        blocks.link([blocks.icon("logo"), "Caraway"], prefix, "brand"),
        html.Nav(id="menu", **blocks.attributes(aria_label="Pages")),
        html.Div(id="status"),
    ]
    header = [
        html.Div(id="heading"),
        html.Div(id="time"),
        blocks.action(blocks.icon("theme"), "theme", aria_label=theme, title=theme),
    ]
    lost = "Caraway does not answer, so this page is out of date. It will catch up by itself."
    main = [
        html.Div(header, className="page-head"),
        html.Div(blocks.notice(lost, "critical"), className="lost"),
        *(html.Div(id=part) for part in ("banners", "inputs", "controls")),
        html.Div(html.P("Loading…", className="empty"), id="body"),
    ]
    return html.Div(
        [
            dcc.Location(id="url", refresh=False),
            # The script ticks once `wait` has passed after each answer. A fixed interval would
            # replace a slow refresh with the next, and the page would never arrive.
            dcc.Store(id="tick"),
            dcc.Store(id="wait"),
            dcc.Store(id="viewer"),
            dcc.Store(id="digests", data={}),
            html.A("Skip to the content", href="#content", className="skip"),
            html.Header(sidebar, className="sidebar"),
            html.Main(main, id="content", tabIndex=-1),
            html.Div(id="confirmation", role="status"),
            # Dash fetches a control's scripts on meeting one, and leaves it blank until then.
            html.Div(dcc.Dropdown(), hidden=True),
        ],
        className="frame",
        **blocks.attributes(data_forms=f"{prefix}form"),
    )


def where_of(
    pathname: str | None, search: str | None, settings: dict[str, Any] | None
) -> tuple[str, str, Viewer]:
    """What the browser says of itself. It becomes a cache key, so its size is bounded."""
    pathname, search, settings = str(pathname or ""), str(search or ""), settings or {}
    zone = str(settings.get("zone", "UTC"))
    if len(pathname) + len(search) + len(zone) > MAX_ADDRESS:
        abort(414, f"the address is longer than the limit of {MAX_ADDRESS:,} characters")
    return pathname, search, Viewer(zone, bool(settings.get("dark")), bool(settings.get("wall")))


def _add_refresh(app: Dash, by_role: ScreensByRole) -> None:
    @app.callback(
        *(Output(part, "children") for part in PARTS),
        Output("digests", "data"),
        Output("wait", "data"),
        Input("url", "pathname"),
        Input("url", "search"),
        Input("viewer", "data"),
        Input("tick", "data"),
        State("digests", "data"),
    )
    def refresh(
        pathname: str,
        search: str,
        settings: dict[str, Any],
        tick: dict[str, Any] | None,
        shown: dict[str, str],
    ) -> list[Any]:
        where = by_role.where(*where_of(pathname, search, settings))
        screens = by_role.current()
        is_tick = list(ctx.triggered_prop_ids) == [TICK]
        parts = screens.status(*where)
        wait, default_pool = REFRESH_MS, None
        is_complete = all(shown.get(name) for name in PAGE_PARTS)
        view = screens.view(*where)[1]
        if not (is_tick and is_complete and view.paused):
            screen = screens.page(*where)
            parts = parts | screen.parts
            wait, default_pool = screen.wait_ms, screen.default_pool
        # Sending a part again would wipe what is being typed in it.
        edited = tick["edited"] if is_tick and tick else ()
        changed = {
            name: part
            for name, part in parts.items()
            if part.digest != shown.get(name) and name not in edited
        }
        return [
            *(orjson.Fragment(changed[n].json) if n in changed else no_update for n in PARTS),
            shown | {name: part.digest for name, part in changed.items()},
            {"milliseconds": wait, "address": where[0] + where[1], "defaultPool": default_pool}
            | {"page": view.path, "kiosk": view.is_kiosk},
        ]


def _add_browser_side(app: Dash) -> None:
    """The functions named here are in assets/navigation.js."""

    def script(name: str, *wiring: Input | Output | State, on_load: bool = False) -> None:
        function = ClientsideFunction("caraway", name)
        app.clientside_callback(  # type: ignore[no-untyped-call]
            function, *wiring, prevent_initial_call=not on_load
        )

    choice = {"param": MATCH, "resets": MATCH}
    script("describeViewer", Output("viewer", "data"), Input("viewer", "id"), on_load=True)
    script("refreshed", Input("wait", "data"), State("digests", "data"))
    script("chose", Input(choice, "value"), State(choice, "id"))


def _add_not_found(app: Dash, by_role: ScreensByRole) -> None:
    """Dash answers any path with the frame, and a script should not take that for success."""

    @app.server.after_request  # type: ignore[untyped-decorator]
    def mark(response: Response) -> Response:
        is_frame = (response.status_code, response.mimetype) == (200, "text/html")
        # A report is HTML too, but a download.
        if is_frame and "Content-Disposition" not in response.headers:
            page, view = by_role.current().view(request.path, "", Viewer())
            is_open = page and view.console.role.may_open(page.users_see)
            response.status_code = 200 if is_open else 403 if page else 404
        return response


def create_app(url_prefix: str, by_role: ScreensByRole) -> Dash:
    app = create_document(url_prefix)
    app.layout = _frame(url_prefix)
    _add_refresh(app, by_role)
    _add_browser_side(app)
    _add_not_found(app, by_role)
    return app
