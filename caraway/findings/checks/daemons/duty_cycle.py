"""A daemon with no idle time left."""

from collections.abc import Iterator

import numpy as np

from caraway.analysis.pool.duty_cycle import (
    DUTY_METRICS,
    PUBLISHED,
    SUSTAINED_SECONDS,
    TRUE,
    duty_cycles,
    settled,
    sustained,
)
from caraway.analysis.profile.profile import Profile
from caraway.findings.busy_remedies import KINDS, remedy_for
from caraway.findings.changes import spell_start
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Excess, Inspection
from caraway.findings.thresholds import Threshold
from caraway.model.samples import Samples
from caraway.state.readings import WEEK
from caraway.text.times import format_time

# A spell ends only this far below the threshold, so that a level near it does not flap.
_EASING = 0.03


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    for kind in KINDS:
        threshold = pool.thresholds.of("duty-cycle", kind)
        for name, hour in pool.present(kind).items():
            if not (duty_cycles(hour)["duty"] > threshold.lowest).any():
                continue
            excess = _excess(settled(duty_cycles(hour)), threshold)
            if excess and excess.since < hour.times[0] + SUSTAINED_SECONDS:
                week = pool.read(kind, name, DUTY_METRICS, pool.time - WEEK)
                excess = _excess(settled(duty_cycles(week)), threshold)
            if excess and (excess.ended is None or excess.ended >= pool.start):
                yield _observation(pool, kind, name, excess)


def _observation(pool: Inspection, kind: str, name: str, excess: Excess) -> Observation:
    """One spell may have several causes in turn, and the last is the one to act on."""
    busy, since = f"{excess.value:.1%} busy", format_time(excess.since)
    summary = f"The {kind} {excess.wording(f'has been {busy} since', f'was {busy} from')} {since}"
    evidence: Evidence = {"duty_cycle": round(excess.value, 4), **excess.evidence()}
    end = excess.ended or pool.time
    start = max(excess.since, end - SUSTAINED_SECONDS)
    profile = Profile(pool.history, pool.pool, kind, name, start, end)
    if cause := profile.cause():
        whose = f" by {cause.user}" if cause.user else ""
        lately = "" if start == excess.since else excess.wording("lately ", "at the end ")
        summary += f", {lately}with {cause.activity}{whose} ({cause.share:.0%} of that time)"
        evidence |= {"activity": cause.activity} | ({"user": cause.user} if cause.user else {})
    remedy = remedy_for(profile)
    if not cause and len(profile.steps):
        remedy += "".join(f"\n# {note}." for note in profile.notes()[-1:])
    return Observation(excess.severity, name, summary, evidence, remedy, excess.since, kind)


def _excess(samples: Samples, threshold: Threshold) -> Excess | None:
    """The last spell in which the median of five minutes was above the threshold."""
    times, limit = samples.times, threshold.lowest
    levels = sustained(samples)
    above = np.flatnonzero(levels > limit)
    if not len(above):
        return None
    eased = np.flatnonzero(levels[above[-1] :] <= limit - _EASING)
    end = above[-1] + eased[0] if len(eased) else len(times)
    began = spell_start(times[:end], levels[:end] > limit, levels[:end] > limit - _EASING) or 0
    busy = (samples["duty"] > limit) & (times > began - SUSTAINED_SECONDS)
    since = int(samples["from"][busy][0])
    peak = float(levels[:end][times[:end] >= began].max())
    if len(eased):
        last_busy = np.flatnonzero(busy[:end])[-1]
        return Excess("info", peak, limit, since, int(samples["from"][last_busy + 1]))
    severity = threshold.severity(peak) or "info"
    return Excess(severity, float(levels[-1]), threshold.levels.get(severity, limit), since)


CHECK = Check(
    id="duty-cycle",
    help="A daemon is busy nearly all the time",
    cause=(
        "Each daemon does its work on one thread. Near a duty cycle of 1, commands queue up and "
        "time out, and at 0.98 a schedd stops asking for matches."
    ),
    kind="schedd",
    metrics=(TRUE, PUBLISHED),
    reads=dict.fromkeys(KINDS, DUTY_METRICS),
    thresholds=[
        Threshold("ratio", "Share of time busy", warning=0.9, critical=0.95),
        Threshold("ratio", "Share of time busy", warning=0.95, critical=0.98, kind="negotiator"),
        Threshold("ratio", "Share of time busy", warning=0.95, critical=0.98, kind="collector"),
    ],
    in_pool=_in_pool,
)
