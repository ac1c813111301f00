"""The box on Overview that imports saved ads. assets/import.js sends its files."""

from dash import html

from dashboard.context.view import View
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

HELP = (
    "Drop files anywhere on this page: the output of condor_status, condor_q or condor_history"
    " (-l, -json or -xml) or of condor_userprio -l, a history or epoch file, a job event log, a"
    " schedd_daemon_history, or a CSV of samples. Importing a file twice changes nothing."
    " With no name, files join the imported pool that has the same hosts."
)


def import_box(view: View) -> Part:
    fields = [
        controls.field("import", "pool", "Name for the pool", "", "found from the files"),
        controls.field("import", "time", "Time, for ads that have none", "", "2026-03-04 22:00"),
        blocks.action("Choose files…", "upload", "button"),
    ]
    zone = html.Div(
        [
            html.P(HELP),
            html.Div(fields, className="fields"),
            html.Progress(hidden=True, **blocks.attributes(aria_label="Import")),
            html.P(className="report", role="status"),
        ],
        className="drop-zone stack",
        **blocks.attributes(data_address=view.link("upload", {"zone": str(view.tzinfo)})),
    )
    return blocks.folded("Import saved ads", [zone])
