"""Whether each schedd keeps up, in the terms of the findings about it."""

from typing import Literal, NamedTuple

import numpy as np

from caraway.analysis.pool.duty_cycle import DUTY_METRICS, SUSTAINED_SECONDS, last_duty_cycle
from caraway.analysis.series.rates import Uptime
from caraway.findings.check import Check, Observation
from caraway.findings.checks.daemons import duty_cycle, schedd_limit
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Severity, Thresholds
from caraway.model.samples import Samples
from caraway.state import PoolState
from caraway.state.schedds import Schedd
from caraway.text.counts import count_of
from caraway.text.times import format_time

State = Literal["swamped", "at a limit", "waiting for slots", "keeping up", "not known"]

_READS = {"schedd": {*DUTY_METRICS, "TotalIdleJobs", "JobsStarted"}}
# A schedd this busy is not said to keep up, whatever the thresholds.
_SATURATED = 0.98


class Verdict(NamedTuple):
    state: State
    # Sentences, with times in UTC.
    told: str
    # A few words for a list, such as the activity and user.
    brief: str = ""
    remedy: str = ""
    severity: Severity = "info"


def schedd_verdicts(state: PoolState, thresholds: Thresholds) -> dict[str, Verdict]:
    """By name, for the schedds that are current."""
    pool = Inspection(state, thresholds, _READS)
    busy, limited = (_by_schedd(each.CHECK, pool) for each in (duty_cycle, schedd_limit))
    verdicts = {}
    # Findings outlast a pool collector that fails, but a verdict is about the present.
    for name in [each.name for each in state.ads("schedd", ()) if each.name in pool.schedds]:
        schedd = pool.schedds[name]
        spell = busy.get(name)
        if spell and "until" not in spell.evidence:
            cause = " by ".join(str(spell.evidence.get(key, "")) for key in ("activity", "user"))
            told, brief = f"{spell.summary}.", cause.removesuffix(" by ")
            verdicts[name] = Verdict("swamped", told, brief, spell.remedy, spell.severity)
            continue
        if limit := limited.get(name):
            verdict = Verdict("at a limit", f"{limit.summary}.", "", limit.remedy, limit.severity)
        else:
            verdict = _with_no_finding(pool, schedd, pool.hour("schedd").get(name))
        verdicts[name] = (
            verdict._replace(
                told=f"{verdict.told} {spell.summary}, until {spell.evidence['until']}."
            )
            if spell
            else verdict
        )
    return verdicts


def _by_schedd(check: Check, pool: Inspection) -> dict[str, Observation]:
    return {each.name: each for each in check.in_pool(pool) if each.kind in ("", "schedd")}


def _with_no_finding(pool: Inspection, schedd: Schedd, hour: Samples | None) -> Verdict:
    duty = last_duty_cycle(hour) if hour else None
    if hour is None or duty is None:
        return Verdict("not known", "Its ads give no duty cycle.")
    busy = f"The schedd is typically {duty:.0%} busy"
    if duty >= _SATURATED:
        return Verdict("swamped", f"{busy}.")
    lately = hour.holding_from(int(hour.times[-1]) - SUSTAINED_SECONDS)
    idle = int(np.nan_to_num(lately["TotalIdleJobs"][-1]))
    if not idle:
        return Verdict("keeping up", f"{busy}.")
    waiting = count_of(idle, "idle job")
    if limits := [each.knob for each in schedd.limits if not each.universe]:
        return Verdict(
            "at a limit", f"{busy}, and {limits[0]} holds back its {waiting}.", limits[0]
        )
    started = int(np.nansum(Uptime(lately).increase(lately["JobsStarted"])))
    if idle <= started:
        told = f"{busy}. Its {waiting} are fewer than it has started in five minutes."
        return Verdict("keeping up", told if idle > 1 else f"{busy}, with {waiting}.")
    if stop := pool.negotiator_stop:
        told = f"{busy}, and has {waiting}. {stop.summary} since {format_time(stop.since)}."
        return Verdict("waiting for slots", told, "no negotiation", severity="warning")
    return Verdict(
        "waiting for slots", f"{busy}, so its load is not what holds back its {waiting}."
    )
