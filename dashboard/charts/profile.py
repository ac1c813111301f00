"""Where a daemon's time goes: a stack that adds up to its duty cycle, and a table by user."""

import numpy as np

from caraway.analysis.profile.intervals import ELAPSED
from caraway.analysis.profile.profile import Profile
from caraway.model.activities import ACTIVITIES, OTHER
from caraway.text.times import format_duration
from dashboard.charts import cards, charts
from dashboard.charts.charts import Chart
from dashboard.charts.figures import Trace
from dashboard.context.view import View
from dashboard.widgets import blocks, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, table

_COLOURS = {
    "submit": "blue",
    "query": "orange",
    "job-actions": "indigo",
    "shadows": "green",
    "periodic-expressions": "olive",
    "negotiation": "purple",
    "housekeeping": "brown",
    "connections": "sky",
    "slot-updates": "green",
    "other-updates": "blue",
    "other": "grey",
    "fetch-ads": "blue",
    "accounting": "orange",
    "sort-submitters": "green",
    "matchmaking": "purple",
}


def profile_parts(view: View, kind: str, name: str) -> list[Part]:
    profile = Profile(view.history, view.pool.name, kind, name, *view.range)
    drawn = [each for each in ACTIVITIES[kind] if profile.by_activity[each.name] or each == OTHER]
    help = "The bands add up to the duty cycle. Near 100% it cannot keep up"
    if len(profile.steps) > 1:
        step = int(np.median(profile.steps.times - profile.begins))
        help += f". Means of {format_duration(step)}"
    query = view.query(kind, [each.metric for each in drawn], [name])
    labels = {each.metric: each.name for each in drawn}
    chart = Chart(
        f"Where the {kind}'s time goes", [query], help, "stacked", labels, has_own_traces=True
    )
    traces = [_band(view, profile, each.name) for each in drawn] if len(profile.steps) else []
    card = cards.card(view, charts.draw(view, f"{view.path}-{kind}-profile", chart, traces))
    if not profile.shares:
        return [card]
    notes = [blocks.intro(f"{note}.") for note in profile.notes()]
    return [blocks.grid([card, _table(profile)], "halves top"), *notes]


def _band(view: View, profile: Profile, activity: str) -> Trace:
    """A value holds from its point on, and there is a gap where the daemon was down."""
    steps, begins = profile.steps, profile.begins
    shares = steps[activity] / steps[ELAPSED]
    last = np.flatnonzero(np.append(begins[1:] > steps.times[:-1], True))
    times = np.insert(begins, last + 1, steps.times[last])
    values = np.insert(shares, last + 1, np.nan)
    values[-1] = shares[-1]
    return Trace(activity, times, values, getattr(charts.palette_of(view), _COLOURS[activity]))


def _table(profile: Profile) -> Part:
    meanings = {each.name: each.help for each in ACTIVITIES[profile.kind]}
    rows = [each._asdict() | {"id": f"{each.activity} {each.user}"} for each in profile.shares]
    columns = [
        Column("activity", "Activity", "text", "\n".join(map(": ".join, meanings.items()))),
        *([Column("user", "User", "text")] if any(each.user for each in profile.shares) else []),
        Column("seconds", "Time", "duration"),
        Column("share", "Share", "percent", "Of the busy time"),
    ]
    busy, elapsed = map(readable.duration, (profile.busy, profile.elapsed))
    help = f"Busy for {busy} of {elapsed}"
    if profile.fsync:
        help += f". Of that, {readable.duration(profile.fsync)} was waiting for the disk in fsync"
    title = f"The {profile.kind}'s time by activity"
    return table(f"{profile.kind}-profile", title, columns, rows, help)
