"""Bars of what jobs used, step by step."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from dash.development.base_component import Component

from caraway.analysis.usage.timeline import UsageTimeline
from caraway.model.samples import Values
from caraway.text.times import format_duration
from dashboard.charts.cards import card
from dashboard.charts.charts import palette_of
from dashboard.charts.figures import Axes, Trace, time_figure
from dashboard.charts.names import Leading, name_colours, others_label
from dashboard.context.drawn_chart import DrawnChart
from dashboard.context.view import View
from dashboard.widgets import blocks

# A legend's text, the height of each bar, and their colour.
_Bars = tuple[str, Values, str]

_FAINT = 0.35


class UsageCharts(NamedTuple):
    """`labels` has the legend's text for every name. Bars after `running_until` are faint."""

    view: View
    timeline: UsageTimeline
    labels: Mapping[str, str]
    csv_address: str
    running_until: int | None

    def cards(self, by: str) -> list[Component]:
        total, palette = self.timeline.total, palette_of(self.view)
        kept, running = total("goodput_core_hours"), total("running_core_hours")
        lost = (total("core_hours") - kept - running).round(6)
        unused = total("unused_gib_hours")
        used = total("provisioned_gib_hours") - unused
        goodput = [("Kept", kept, palette.green), ("Lost", lost, palette.red)]
        goodput += [("Still running", running, palette.grey)] if running.any() else []
        memory = [("Used", used, palette.green), ("Not used", unused, palette.orange)]
        cores, gpus, failures = map(self._by_name, ("core_hours", "gpu_hours", "failed_jobs"))
        charts: list[tuple[str, str, str, list[_Bars]]] = [
            (f"Core-hours by {by}", "core-hours", "Wall time times cores", cores),
            ("Goodput", "core-hours", "Work kept, and lost to evictions or removals", goodput),
            ("Memory", "GiB-hours", "Jobs' peaks, and the rest that they were given", memory),
            (f"Failed jobs by {by}", "jobs", "Ends with an error or a signal", failures),
            (f"GPU-hours by {by}", "GPU-hours", "Wall time times GPUs", gpus),
        ]
        return [
            self._card(title, unit, help, bars)
            for title, unit, help, bars in charts
            if any(values.any() for _, values, _ in bars)
        ]

    def _by_name(self, column: str) -> list[_Bars]:
        found = self.timeline.by_name(column)
        shown, rest = Leading.of(sorted(found, key=lambda name: -found[name].sum()))
        palette = palette_of(self.view)
        colours = name_colours(self.view, palette, self.view.pool.name, "submitter", shown)
        bars = [(self.labels.get(name, name), found[name], colours[name]) for name in shown]
        if rest:
            total = np.sum([found[name] for name in rest], axis=0)
            bars.append((others_label(len(rest)), total, palette.grey))
        return bars

    def _card(self, title: str, unit: str, help: str, bars: Sequence[_Bars]) -> Component:
        view, edges = self.view, np.array(self.timeline.edges)
        middles = (edges[:-1] + edges[1:]) // 2
        traces = [Trace(label, middles, values, colour) for label, values, colour in bars]
        axes = Axes(int(edges[0]), int(edges[-1]), view.zone, unit)
        figure = time_figure(traces, "bars", axes, [], palette_of(view))
        # A step in which nothing was used is no gap, and needs no mark to say so.
        figure["data"] = [
            drawn | {"width": 850 * self.timeline.step} for drawn in figure["data"][: len(bars)]
        ]
        help += f". A bar is {format_duration(self.timeline.step)}"
        if (until := self.running_until) and (is_partial := edges[1:] > until).any():
            help += ". Faint ones lack jobs that still run"
            for drawn in figure["data"]:
                drawn["marker"] |= {"opacity": np.where(is_partial, _FAINT, 1).tolist()}
        csv = [blocks.download("CSV", self.csv_address, f"CSV of {title}")]
        drawn = DrawnChart(
            f"usage-{title}",
            title,
            figure,
            help=help,
            subject=view.pool.label,
            pools=[view.pool],
            csv_links=csv if self.csv_address else (),
        )
        return card(view, drawn)
