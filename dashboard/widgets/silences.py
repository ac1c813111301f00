"""The form that adds a silence, and the silences that hold now."""

from collections.abc import Mapping, Sequence

from dash import html

from caraway.alerts.coverage import coverage_text, known_names
from caraway.alerts.firing import Alert
from caraway.alerts.silences import Silence, add_silence, end_silence, read_silences
from caraway.alerts.stored import firing_alerts
from caraway.analysis.series.lookup import match_names
from caraway.errors import InputError, about_option
from caraway.model.kinds import KINDS
from caraway.text.counts import count_of
from caraway.text.times import format_time, parse_end
from dashboard.context.view import Changes, View, whole_number
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

HELP = (
    "Nobody is notified of what a silence covers until it ends. The alerts still fire and are"
    " recorded. * stands for any text, and a name needs no domain."
)
_MAX_ID = 2**31 - 1
# The parameters that fill the form in.
_PREFILLED = {"pool": "silence-pool", "finding": "silence-finding", "name": "silence-name"}


def silence_address(view: View, alert: Alert) -> str:
    """This page, with the form filled in for one alert."""
    values = alert.pool, alert.finding.id, alert.finding.name
    return view.href(dict(zip(_PREFILLED.values(), values, strict=True)))


def silence_form(view: View) -> Part:
    given = {key: view.params.get(param, "") for key, param in _PREFILLED.items()}
    pool = given["pool"] or view.params.get("pool", "*")
    fields = [
        controls.field("silence", "pool", "Pool", pool),
        controls.field("silence", "finding", "Finding", given["finding"] or "*"),
        controls.field("silence", "name", "Name", given["name"] or "*"),
        controls.field("silence", "end", "For, or until", "2h", "2h, 03:00 or tomorrow"),
        controls.field("silence", "reason", "Reason", "", autoFocus=any(given.values())),
    ]
    form = controls.form("silence", fields, "Silence", done="Silenced")
    content = [html.Div([html.P(HELP, className="help"), form], className="stack")]
    folded = blocks.folded("New silence", content, open=any(given.values()))
    # With another id the form is made anew: it opens, and takes the focus.
    return html.Div(folded, id=" ".join(["silence", *given.values()]))


def silences_card(view: View, silences: Sequence[Silence]) -> Part:
    rows = [_silence_row(view, silence) for silence in silences]
    return blocks.card("Silences", rows) if rows else None


def save_silence(view: View, fields: Mapping[str, str]) -> Changes:
    view.require_administrator("silences cannot be changed")
    text = {key: fields.get(key, "").strip() for key in (*_PREFILLED, "end", "reason")}
    sampled = view.console.health().pools
    if not sampled:
        raise InputError("no pool is being sampled, so there is nothing to silence")
    with about_option("pool"):
        shown = {pool.label: pool.name for pool in view.pools if pool.name in sampled}
        typed = text["pool"] if text["pool"] in sampled else shown.get(text["pool"], text["pool"])
        pools = match_names("sampled pool", [typed or "*"], sampled)
    with about_option("end"):
        end = parse_end(text["end"], view.now, view.tzinfo)
    finding, name, now = text["finding"] or "*", text["name"] or "*", int(view.now)
    for pool in pools:
        silence = Silence(pool, finding, name, now, end, text["reason"])
        add_silence(view.console.store, silence)
        what = f"{covered_text(silence)}, until {format_time(end)}: {silence.reason}"
        view.console.record_action("silence", what, pool)
    return {param: None for param in _PREFILLED.values() if param in view.params}


def stop_silence(view: View, fields: Mapping[str, str]) -> Changes:
    view.require_administrator("silences cannot be changed")
    id = whole_number("the silence", fields.get("id", ""), 1, _MAX_ID)
    for silence in read_silences(view.console.store):
        if silence.id == id and silence.end > view.now:
            end_silence(view.console.store, id, int(view.now))
            view.console.record_action("silence-ended", covered_text(silence), silence.pool)
    return {}


def pool_text(view: View, name: str) -> str:
    """Its display name."""
    pool = next((pool for pool in view.pools if pool.name == name), None)
    if pool is None:
        return name
    return f"{pool.label} (simulated)" if pool.origin == "simulated" else pool.label


def covered_text(silence: Silence) -> str:
    finding = "Every finding" if silence.finding == "*" else silence.finding
    return finding + ("" if silence.name in ("*", silence.pool) else f" of {silence.name}")


def _coverage(view: View, silence: Silence) -> Part:
    firing = firing_alerts(view.console.store, silence.pool)
    covered = sum(silence.covers(alert, view.now) for alert in firing)
    text = f"It covers {count_of(covered, 'alert')} firing now"
    if silence.name != "*":
        known = known_names(view.history, [silence.pool], KINDS)
        known |= {silence.pool, *(alert.finding.name for alert in firing)}
        text += f", and applies to {coverage_text(silence.name, known)}"
    return html.P(text, className="help")


def _silence_row(view: View, silence: Silence) -> Part:
    pool, end = pool_text(view, silence.pool), view.moment(silence.end)
    what = f"{covered_text(silence)} in {pool}, until {end}: "
    text = html.Div([html.P([what, html.Em(silence.reason)]), _coverage(view, silence)])
    if view.console.read_only:
        return html.Div(text, className="finding")
    id = controls.field(f"silence-{silence.id}", "id", "Silence", str(silence.id))
    form = controls.form(
        "end-silence", [html.Div(id, hidden=True)], "End now", done="Silence ended"
    )
    return html.Div([text, form], className="finding card-head", id=f"silence-{silence.id}")
