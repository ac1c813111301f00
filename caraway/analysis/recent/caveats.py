"""Says how far values that were redrawn under another window and quantum can be trusted."""

from collections.abc import Iterator, Mapping, Sequence

from caraway.analysis.series.derived import SeriesReader, is_redrawable
from caraway.model.metrics import describe
from caraway.model.recent_window import RecentWindow
from caraway.model.samples import Times, usual_step


def caveats(
    reader: SeriesReader, ring: RecentWindow, metrics: Sequence[str], times: Mapping[str, Times]
) -> list[str]:
    """`times` holds the sample times of each daemon that is redrawn."""
    return [*_uneven(ring), *_without_counter(reader, metrics), *_too_coarse(ring, times)]


def _uneven(ring: RecentWindow) -> Iterator[str]:
    if ring.window % ring.quantum:
        own, daemon_core = (ring.covered_seconds(core) for core in (False, True))
        yield (
            f"A window of {ring.window} s is no whole number of {ring.quantum} s quanta: as in "
            f"HTCondor, job counters cover up to {own} s and DaemonCore's up to {daemon_core} s."
        )


def _without_counter(reader: SeriesReader, metrics: Sequence[str]) -> Iterator[str]:
    for name in metrics:
        metric, counter = describe(reader.kind, name), name.removeprefix("Recent")
        if is_redrawable(metric) and counter not in reader.stored:
            yield f"{name} cannot be redrawn: {reader.pool} has no samples of {counter}."
        elif name == "RecentDaemonCoreDutyCycle":
            yield f"{name} is a ratio, which has no teeth, so it is left as published."


def _too_coarse(ring: RecentWindow, times: Mapping[str, Times]) -> Iterator[str]:
    if any(map(len, times.values())) and all(len(each) < 2 for each in times.values()):
        yield "One sample cannot be redrawn: that takes at least a window of history."
    steps = {name: usual_step(each) for name, each in times.items()}
    name = max(steps, key=steps.__getitem__, default=None)
    # Teeth need two samples each, except at 1 s, which is as fine as HTCondor's clock.
    if name is not None and steps[name] > max(1, ring.quantum / 2):
        yield (
            f"The samples of {name} are {steps[name]:g} s apart, too coarse for a quantum of "
            f"{ring.quantum} s: values are estimated from the mean rate between samples, and "
            f"teeth cannot show. A quantum of {2 * steps[name]:g} s or more can be drawn in full."
        )
