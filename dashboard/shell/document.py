"""The HTML document with its scripts and styles. It loads without the rest of Caraway."""

from pathlib import Path

import dash_ag_grid  # noqa: F401  Dash lists the scripts of the libraries that are imported.
from dash import Dash, html
from flask_compress import Compress

from caraway.errors import CarawayError

# Dash would ask for the two scripts of a drop-down only on meeting one, and leave it blank so long.
INDEX = """<!DOCTYPE html>
<html lang="en">
<head>
{%metas%}<title>{%title%}</title>{%css%}
<link rel="icon" href="{prefix}assets/icons/logo.svg">
<link id="plotly" rel="preload" as="script"
  href="{prefix}_dash-component-suites/plotly/package_data/plotly.min.js">
<script defer src="{prefix}_dash-component-suites/dash/dcc/async-datepicker.js"></script>
<script defer src="{prefix}_dash-component-suites/dash/dcc/async-dropdown.js"></script>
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


def is_document_part(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith((f"{prefix}assets/", f"{prefix}_dash-component-"))


def create_document(prefix: str) -> Dash:
    """A Dash app with an empty layout and no callbacks."""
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
        hooks={"request_pre": "carawayComponents.startPlotly"},
    )
    # Dash's own `compress` insists on gzip, which takes ten times as long over its scripts.
    Compress(app.server)
    app.layout = html.Div()
    return app
