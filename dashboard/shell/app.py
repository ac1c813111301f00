"""The Dash app: an empty frame, and the callbacks that fill it from the URL."""

from pathlib import Path
from typing import Any

import orjson
from dash import (
    ALL,
    MATCH,
    ClientsideFunction,
    Dash,
    Input,
    Output,
    State,
    ctx,
    dcc,
    html,
    no_update,
)
from dash.development.base_component import Component
from flask import Response, abort, request
from flask_compress import Compress

from caraway.errors import CarawayError
from dashboard.http.access import refusal
from dashboard.http.page_routes import add_page_routes
from dashboard.shell.console import Console
from dashboard.shell.screen import MAX_ADDRESS, PAGE_PARTS, REFRESH_MS, STATUS_PARTS, Screens
from dashboard.shell.view import Viewer
from dashboard.widgets import blocks

PARTS = PAGE_PARTS + STATUS_PARTS
TICK = "tick.data"

# Dash would ask for Plotly only when the first chart arrives, and it takes a second to load.
INDEX = """<!DOCTYPE html>
<html lang="en">
<head>
{%metas%}<title>{%title%}</title>{%css%}
<link rel="icon" href="{prefix}assets/icons/logo.svg">
<script async src="{prefix}_dash-component-suites/plotly/package_data/plotly.min.js"></script>
</head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


def _assets_folder() -> Path:
    package = Path(__file__).parent.parent
    for folder in (package / "assets", package.parent / "assets"):
        if (folder / "theme.css").is_file():
            return folder
    # Dash would serve unstyled pages without a word.
    raise CarawayError(f"no assets folder in or beside {package}; install Caraway again")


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
        ],
        className="frame",
    )


def _where(
    pathname: str | None, search: str | None, settings: dict[str, Any] | None
) -> tuple[str, str, Viewer]:
    """What the browser says of itself. It becomes a cache key, so its size is bounded."""
    pathname, search, settings = str(pathname or ""), str(search or ""), settings or {}
    zone = str(settings.get("zone", "UTC"))
    if len(pathname) + len(search) + len(zone) > MAX_ADDRESS:
        abort(refusal(414, f"the address is longer than the limit of {MAX_ADDRESS:,} characters"))
    return pathname, search, Viewer(zone, bool(settings.get("dark")), bool(settings.get("wall")))


def _add_refresh(app: Dash, screens: Screens) -> None:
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
        pathname: str, search: str, settings: dict[str, Any], _: int, shown: dict[str, str]
    ) -> list[Any]:
        where = _where(pathname, search, settings)
        parts = screens.status(*where)
        wait = REFRESH_MS
        if not (screens.view(*where)[1].paused and list(ctx.triggered_prop_ids) == [TICK]):
            screen = screens.page(*where)
            parts = parts | screen.parts
            wait = screen.wait_ms
        changed = {name: part for name, part in parts.items() if part.digest != shown.get(name)}
        return [
            *(orjson.Fragment(changed[n].json) if n in changed else no_update for n in PARTS),
            shown | {name: part.digest for name, part in changed.items()},
            wait,
        ]


def _add_forms(app: Dash, screens: Screens) -> None:
    @app.callback(
        Output({"form": MATCH, "part": "message"}, "children"),
        Output({"form": MATCH, "part": "address"}, "data"),
        Input({"form": MATCH, "part": "submit"}, "n_clicks"),
        State({"form": MATCH, "field": ALL}, "id"),
        State({"form": MATCH, "field": ALL}, "value"),
        State("url", "pathname"),
        State("url", "search"),
        State("viewer", "data"),
        prevent_initial_call=True,
    )
    def submit(
        clicks: int | None,
        ids: list[dict[str, str]],
        values: list[str | None],
        pathname: str,
        search: str,
        settings: dict[str, Any],
    ) -> tuple[Any, Any]:
        if not clicks:
            return no_update, no_update
        fields = {id["field"]: value or "" for id, value in zip(ids, values, strict=True)}
        form = ctx.outputs_list[0]["id"]["form"]
        try:
            return "", screens.submit(form, fields, *_where(pathname, search, settings))
        except CarawayError as error:
            return str(error), no_update


def _add_browser_side(app: Dash) -> None:
    """The functions named here are in assets/navigation.js."""

    def script(name: str, *wiring: Input | Output | State, **options: bool) -> None:
        function = ClientsideFunction("caraway", name)
        app.clientside_callback(function, *wiring, **options)  # type: ignore[no-untyped-call]

    choice = {"param": MATCH, "resets": MATCH}
    script("describeViewer", Output("viewer", "data"), Input("viewer", "id"))
    script("refreshed", Input("wait", "data"), prevent_initial_call=True)
    script("chose", Input(choice, "value"), State(choice, "id"), prevent_initial_call=True)
    script("submitted", Input({"form": MATCH, "part": "address"}, "data"))


def _add_not_found(app: Dash, screens: Screens) -> None:
    """Dash answers any path with the frame, and a script should not take that for success."""

    @app.server.after_request  # type: ignore[untyped-decorator]
    def mark(response: Response) -> Response:
        is_frame = (response.status_code, response.mimetype) == (200, "text/html")
        if is_frame and screens.view(request.path, "", Viewer())[0] is None:
            response.status_code = 404
        return response


def create_app(console: Console) -> Dash:
    prefix = console.url_prefix
    app = Dash(
        __name__,
        title="Caraway",
        update_title=None,
        index_string=INDEX.replace("{prefix}", prefix),
        assets_folder=str(_assets_folder()),
        url_base_pathname=prefix,
        suppress_callback_exceptions=True,
        add_log_handler=False,
        shared_storage=None,
        enable_mcp=False,
    )
    # Dash's own `compress` insists on gzip, which takes ten times as long over its scripts.
    Compress(app.server)
    app.layout = _frame(prefix)
    screens = Screens(console)
    _add_refresh(app, screens)
    _add_forms(app, screens)
    _add_browser_side(app)
    _add_not_found(app, screens)
    add_page_routes(app.server, console, after_import=screens.forget)
    return app
