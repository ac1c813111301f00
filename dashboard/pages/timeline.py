"""Timeline: what changed in a pool, and administrators' notes."""

from collections import Counter
from collections.abc import Mapping, Sequence

from dash import html

from caraway.errors import InputError, about_option
from caraway.model.records import TimelineEntry
from caraway.store.timeline import remove_entry
from caraway.text.times import format_time, parse_time
from caraway.timeline import NOTE, add_note, detail_of, subject_of, timeline
from dashboard.context.view import Changes, View
from dashboard.pages.page import Page
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import with_code

# Of each sort of event, so that machines which come and go all day crowd out no restart.
MAX_SHOWN = 50

_TROUBLE = ("alert", "flood")


def _entries(view: View) -> list[TimelineEntry]:
    """The newest first. A range with no end also has what is later than the last sample."""
    start, end = view.range
    store, has_end = view.console.store, bool(view.range_params[1])
    return timeline(store, view.pool.name, start, end if has_end else None)[::-1]


def _note_key(entry: TimelineEntry) -> str:
    return f"{entry.time} {detail_of(entry)}"


def _row(view: View, place: int, entry: TimelineEntry) -> Part:
    moment = {"pool": view.pool.name, "at": format_time(entry.time)}
    tools = [blocks.link("Before and after", view.link("compare/before-after", moment))]
    if entry.event == NOTE and not view.console.read_only:
        note = controls.field(f"note-{place}", "note", "Note", _note_key(entry))
        tools.append(controls.form("remove-note", [html.Div(note, hidden=True)], "Remove"))
    subject, detail = subject_of(entry), detail_of(entry)
    parts = [
        html.Span(view.moment(entry.time), className="help"),
        html.Div(blocks.badge(entry.event, "warning" if entry.event in _TROUBLE else "event")),
        html.P(
            [html.Strong(subject), ": " if subject and detail else "", *with_code(view, detail)]
        ),
        html.Div(tools, className="links"),
    ]
    return html.Div(parts, className="finding timeline-entry", id=f"entry {place} {entry.time}")


def _list(view: View, entries: Sequence[TimelineEntry]) -> Part:
    seen: Counter[str] = Counter()
    rows = []
    for place, entry in enumerate(entries):
        seen[entry.event] += 1
        if seen[entry.event] <= MAX_SHOWN:
            rows.append(_row(view, len(entries) - place, entry))
    cut = f"The newest {MAX_SHOWN} of each sort. The CSV has all {len(entries):,}."
    ends = {"from": format_time(entries[-1].time), "to": format_time(entries[0].time)}
    address = view.link("events.csv", {"pool": view.pool.name, **ends})
    tools = [blocks.download("CSV", address, "CSV of what changed")]
    return blocks.card("What changed", rows, tools, cut if len(rows) < len(entries) else "")


def save_note(view: View, fields: Mapping[str, str]) -> Changes:
    view.require_administrator("you cannot add a note")
    text, when, typed = (fields.get(key, "").strip() for key in ("text", "time", "author"))
    with about_option("time"):
        time = parse_time(when or "now", view.now, view.tzinfo)
        first, _ = view.history.span(view.pool.name) or (time, time)
        if not first <= time <= view.now:
            raise InputError(f"give a time from the first sample, {view.moment(first)}, until now")
    add_note(view.console.store, view.pool.name, view.console.user or typed, text, time)
    start, end = view.range
    is_in_range = start <= time and (time <= end or not view.range_params[1])
    return {} if is_in_range else {"from": format_time(min(start, time)), "to": None}


def remove_note(view: View, fields: Mapping[str, str]) -> Changes:
    view.require_administrator("you cannot remove a note")
    for entry in _entries(view):
        if entry.event == NOTE and _note_key(entry).split() == fields.get("note", "").split():
            remove_entry(view.console.store, view.pool.name, entry)
            what = f"removed a note by {entry.author}, of {format_time(entry.time)}"
            view.console.record_action("edit", what, view.pool.name)
    return {}


def open_on_last_day(view: View) -> None:
    view.default_range = "now-1d", 86_400


def draw_inputs(view: View) -> list[Part]:
    if view.console.read_only or not view.pools:
        return []
    fields = [
        controls.field("note", "text", "Note", "", "What you did or saw"),
        controls.field("note", "time", "When", "", "now"),
        None if view.console.user else controls.field("note", "author", "Your name", ""),
    ]
    return [blocks.folded("New note", [controls.form("note", fields, "Add", done="Noted")])]


def draw_body(view: View) -> list[Part]:
    entries = _entries(view)
    if not entries:
        return [blocks.intro("No change was seen in this range.")]
    last, counts = entries[0], Counter(entry.event for entry in entries).most_common()
    whose = f" of {subject_of(last)}" if last.name else ""
    listed = ", ".join(f"{count:,} \N{MULTIPLICATION SIGN} {event}" for event, count in counts)
    answer = f"The last event was “{last.event}”{whose}, at {view.moment(last.time)}."
    return [blocks.intro(f"{answer} This range has {listed}."), _list(view, entries)]


PAGE = Page(
    "timeline",
    "Timeline",
    draw_body,
    controls.pool_choice,
    draw_inputs,
    forms={"note": save_note, "remove-note": remove_note},
    refresh_seconds=2.0,
    prepare=open_on_last_day,
)
