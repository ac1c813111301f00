"""Compare, Before and after: the time before an event of the timeline, beside the time after."""

from collections.abc import Sequence
from typing import NamedTuple

from caraway.errors import about_option
from caraway.experiments.plan.knob_metrics import TEETH_METRICS, metrics_of_knobs
from caraway.model.records import TimelineEntry
from caraway.state.config import KnobChange, knob_changes
from caraway.text.times import format_time, parse_duration, parse_time
from caraway.timeline import detail_of, subject_of, timeline
from dashboard.charts import side_by_side, teeth
from dashboard.charts.side_by_side import Side
from dashboard.context.view import View
from dashboard.pages.page import Page
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import local_times, with_code

SPANS = {"15m": "15 minutes", "1h": "An hour", "6h": "6 hours", "1d": "A day", "7d": "A week"}
MAX_EVENTS_OFFERED = 100
MAX_EVENTS_TOLD = 8

# A restart, and the knobs that are read at the next poll, are one change.
_TOGETHER_SECONDS = 60
_JOBS = "TotalRunningJobs", "TotalIdleJobs"
# By the event, or else by its subject's kind.
_METRICS = {
    "flood": ("TotalIdleJobs", "RecentDaemonCoreDutyCycle"),
    "restart": (*TEETH_METRICS[:1], *_JOBS),
    "machine": ("slots:Cpus", *_JOBS),
    "accounting": ("accounting:WeightedResourcesUsed", "accounting:Priority"),
    "negotiator": ("cycle:Duration", "cycle:Period", "TotalIdleJobs"),
}


class _Moment(NamedTuple):
    time: int
    # Those at that time come first, and then those close to it.
    entries: list[TimelineEntry]
    knobs: list[KnobChange]


def _moment(view: View) -> _Moment | None:
    """That of the address, or else of the pool's last event."""
    store, pool = view.console.store, view.pool.name
    if "at" in view.params:
        with about_option("at"):
            time = parse_time(view.params["at"], view.now)
    elif entries := timeline(store, pool, most_of_machines=1):
        time = entries[-1].time
    else:
        return None
    ends = time - _TOGETHER_SECONDS, time + _TOGETHER_SECONDS
    close = sorted(timeline(store, pool, *ends), key=lambda entry: abs(entry.time - time))
    # Knobs belong to it if they are of the same daemon, or if it is a note.
    subject = close[0][:2] if close and not close[0].author else None
    knobs = [each for each in knob_changes(store, pool, *ends) if subject in (None, each[1:3])]
    return _Moment(time, close, knobs)


def _default_metrics(moment: _Moment) -> Sequence[str]:
    if moment.knobs:
        metrics = metrics_of_knobs(each.knob for each in moment.knobs).metrics
        # Teeth need a steady flow. Real jobs come in bursts, but end one by one.
        return (*metrics, "RecentJobsCompleted") if metrics == TEETH_METRICS else metrics
    kind, _, _, event, *_ = moment.entries[0] if moment.entries else TimelineEntry("", "", 0, "")
    return _METRICS.get(kind) or _METRICS.get(event, _JOBS)


def _span(view: View) -> str:
    return next(iter(view.chosen("span", SPANS)), "1h")


def _sides(view: View, moment: _Moment) -> list[Side] | None:
    """None unless there are samples on both sides."""
    time, seconds = moment.time, int(parse_duration(_span(view)))
    first, last = view.span or (time, time)
    if not first < time - 1 < time < last:
        return None
    before, after = (max(first, time - seconds), time - 1), (time, min(last, time + seconds))
    old = "\n".join(_config_line(each.knob, each.old) for each in moment.knobs)
    new = "\n".join(_config_line(each.knob, each.new) for each in moment.knobs)
    return [Side("Before", view.pool, old, span=before), Side("After", view.pool, new, span=after)]


def _config_line(knob: str, value: str | None) -> str:
    return f"# {knob} is not set" if value is None else f"{knob} = {value}"


def _text(view: View, entry: TimelineEntry) -> str:
    what = ": ".join(filter(None, [subject_of(entry), local_times(view, detail_of(entry))]))
    return f"{view.moment(entry.time)}, {entry.event}, {what}"


def choose_schedd(view: View) -> None:
    """The event's own, unless the address names another."""
    moment = _moment(view) if view.pools and "name" not in view.params else None
    name = moment.entries[0].name.rpartition("/")[2] if moment and moment.entries else ""
    if name and name in view.history.names(view.pool.name, "schedd"):
        view.params = view.params.copy()
        view.params["name"] = name


def draw_controls(view: View) -> list[Part]:
    choices = controls.pool_choice(view, resets="at name metric")
    if (moment := _moment(view)) is None:
        return choices
    entries = timeline(view.console.store, view.pool.name, most_of_machines=MAX_EVENTS_TOLD)
    at = view.params.get("at", format_time(moment.time))
    events = {
        format_time(each.time): _text(view, each)[:120]
        for each in entries[::-1][:MAX_EVENTS_OFFERED]
    }
    events[at] = _text(view, moment.entries[0])[:120] if moment.entries else at
    options = side_by_side.metric_options(view, [view.pool])
    metrics, _ = side_by_side.metric_controls(view, options, _default_metrics(moment))
    return [
        *choices,
        controls.choice("Event", "at", events, at, resets="name metric"),
        controls.choice("Each side", "span", SPANS, _span(view)),
        controls.name_choice(view, "schedd", "Schedd"),
        metrics,
    ]


def draw_body(view: View) -> list[Part]:
    if (moment := _moment(view)) is None:
        return [blocks.notice(f"Nothing is on the timeline of {view.pool.label} yet.")]
    told = sorted(moment.entries[:MAX_EVENTS_TOLD], key=lambda entry: entry.time)
    events = blocks.bullets(with_code(view, _text(view, entry)) for entry in told)
    about = blocks.card(f"Around {view.moment(moment.time)}", [events]) if told else None
    options = side_by_side.metric_options(view, [view.pool])
    rows = side_by_side.chosen_rows(view, options, _default_metrics(moment))
    sides = _sides(view, moment)
    if sides is None:
        return [about, blocks.notice("There are no samples on both sides of this time.")]
    if not rows:
        return [about, blocks.notice("Choose a metric.")]
    return [about, *teeth.comparison(view, sides, rows)]


PAGE = Page(
    "compare/before-after",
    "Compare",
    draw_body,
    draw_controls,
    tab="Before and after",
    has_range=lambda view: False,
    prepare=choose_schedd,
)
