"""The twin's cost models, scaled to what a pool's own daemons were seen to take."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from caraway.clone.figures import Period
from caraway.clone.reading.jobs import PastJob
from caraway.clone.reading.settings import CloneSettings
from caraway.model.history import History
from caraway.model.samples import Samples, Values

# Durations come in whole seconds, so a smaller total is mostly chance.
_LEAST_SECONDS = 5
_LEAST_JOBS = 20
_MOST_SCALE = 10
_QUICK_SETUP = 2
_DUTY = "RecentDaemonCoreDutyCycle"


def fit_cycle_costs(settings: CloneSettings, cycles: Samples) -> None:
    """Fetching slot ads and negotiating are scaled apart, each to its total time.

    In a small pool nearly all of a cycle is fixed costs. Charged to its few slots, they would make
    added machines look dear, so whatever lies past a bound is charged to the submitters' turns.
    """
    seconds = float(np.nansum(cycles["Duration"]))
    fetching = float(np.nansum(cycles["Phase1Duration"] + cycles["Phase2Duration"]))
    slots = _totals({"SIM_CYCLE_COST_SLOT": cycles["TotalSlots"]})
    turns = _totals({"SIM_CYCLE_COST_SUBMITTER": cycles["ActiveSubmitterCount"]})
    requests = _totals(
        {
            "SIM_CYCLE_COST_REQUEST": cycles["Matches"] + cycles["Rejections"],
            "SIM_CYCLE_COST_SCAN": cycles["Rejections"] * cycles["TrimmedSlots"],
        }
    )
    _scale(settings, slots, fetching, _MOST_SCALE)
    _scale(settings, requests | turns, seconds - fetching, _MOST_SCALE)
    _scale(settings, turns, seconds - _modelled(settings, slots | requests))
    _note(settings, slots | requests | turns, f"the durations of {len(cycles):,} cycles")


def fit_schedd_costs(
    settings: CloneSettings, history: History, pool: str, period: Period, jobs: Sequence[PastJob]
) -> None:
    busy = 0.0
    for name in history.names(pool, "schedd", *period):
        duty = history.read(pool, "schedd", name, [_DUTY], *period)[_DUTY]
        duty = duty[(duty >= 0) & (duty <= 1)]
        busy += float(duty.mean()) * (period[1] - period[0]) if len(duty) else 0
    # The twin takes each job as a submission of its own.
    work = dict.fromkeys(("SIM_SCHEDD_COST_SUBMIT", "SIM_SCHEDD_COST_RUN"), float(len(jobs)))
    _scale(settings, work, busy)
    _note(settings, work, "the schedds' duty cycles")


def fit_job_overhead(settings: CloneSettings, jobs: Sequence[PastJob]) -> None:
    """It comes off each job's run time, so it is never more than nearly all of them took."""
    timed = [job for job in jobs if job.overhead is not None and job.overhead >= 0]
    if len(timed) >= _LEAST_JOBS:
        mean = fmean(job.overhead or 0 for job in timed)
        shortest = np.quantile([job.runs[-1].end - job.runs[-1].start for job in timed], 0.02)
        why = f"the time that starting and ending took in {len(timed):,} runs"
        settings.set("SIM_JOB_OVERHEAD", round(min(mean, float(shortest)), 2), "inferred", why)


def fit_claim_time(settings: CloneSettings, jobs: Sequence[PastJob]) -> None:
    """No ad times a claim, and the gaps between real starts must not be read.

    So it is taken to last as long as the same daemons' next exchange, which activates it. A longer
    activation was moving files.
    """
    setups = [job.setup for job in jobs if job.setup is not None and 0 <= job.setup <= _QUICK_SETUP]
    if len(setups) >= _LEAST_JOBS:
        why = f"as long as it took to activate {len(setups):,} claims"
        settings.set("SIM_CLAIM_SECONDS", round(fmean(setups), 2), "inferred", why)


def _totals(work: dict[str, Values]) -> dict[str, float]:
    return {knob: float(np.nansum(amounts)) for knob, amounts in work.items()}


def _modelled(settings: CloneSettings, work: dict[str, float]) -> float:
    return sum(settings.number(knob) * amount for knob, amount in work.items())


def _scale(
    settings: CloneSettings, work: dict[str, float], seconds: float, most: float = math.inf
) -> None:
    """Scale the costs alike, so that this work takes these seconds."""
    modelled = _modelled(settings, work)
    if seconds >= _LEAST_SECONDS and modelled > 0 and not any(map(settings.is_given, work)):
        scale = min(seconds / modelled, most)
        for knob in work:
            settings.set(knob, float(f"{settings.number(knob) * scale:.3g}"))


def _note(settings: CloneSettings, work: dict[str, float], fitted_to: str) -> None:
    if fitted := [f"{knob} = {settings.values[knob]}" for knob in work if knob in settings.values]:
        settings.note("inferred", "Costs", f"{', '.join(fitted)}, fitted to {fitted_to}")
