"""The HTML document with its scripts and styles."""

import signal
from pathlib import Path

import dash_ag_grid  # noqa: F401  Dash lists the scripts of the libraries that are imported.
from dash import Dash
from flask import Response
from flask_compress import Compress
from plotly.offline import get_plotlyjs, get_plotlyjs_version

from caraway.errors import CarawayError

PLOTLY = f"plotly-{get_plotlyjs_version()}.js"
INDEX = """<!DOCTYPE html>
<html lang="en">
<head>
{%metas%}<title>{%title%}</title>{%css%}
<link rel="icon" href="{prefix}assets/icons/logo.svg">
<link id="plotly" rel="preload" as="script" href="{prefix}{plotly}">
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


def _plotly() -> Response:
    """assets/graph.js draws with it. Its address changes with its version."""
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(get_plotlyjs(), headers=headers, mimetype="text/javascript")


def create_document(prefix: str) -> Dash:
    """A Dash app with no layout or callbacks yet."""
    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    app = Dash(
        __name__,
        title="Caraway",
        update_title=None,
        index_string=INDEX.replace("{prefix}", prefix).replace("{plotly}", PLOTLY),
        assets_folder=str(_assets_folder()),
        url_base_pathname=prefix,
        suppress_callback_exceptions=True,
        add_log_handler=False,
        shared_storage=None,
        enable_mcp=False,
        hooks={"request_pre": "carawayComponents.startPlotly"},
    )
    # The first app wraps them in one that takes a lock. Two signals at once, as from `make` and
    # its process group, would leave the server waiting for itself.
    for number, handler in handlers.items():
        if signal.getsignal(number) != handler:
            signal.signal(number, handler)
    # Dash's own `compress` insists on gzip, which takes ten times as long over its scripts.
    Compress(app.server)
    app.server.add_url_rule(prefix + PLOTLY, view_func=_plotly)
    return app
