"""The twin's cost models, scaled to what a pool's own daemons were seen to take."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from caraway.experiments.clone.model import Period
from caraway.experiments.clone.reading.jobs import PastJob
from caraway.experiments.clone.reading.settings import Settings
from caraway.model.history import History
from caraway.model.samples import Samples, read_samples

# Durations come in whole seconds, so a smaller total is mostly chance.
_LEAST_SECONDS = 5
_LEAST_JOBS = 20
_DUTY = "RecentDaemonCoreDutyCycle"


def fit_cycle_costs(settings: Settings, cycles: Samples) -> None:
    """Fetching slot ads and negotiating are scaled apart, each to its total time."""
    fetching = np.nan_to_num(cycles["Phase1Duration"] + cycles["Phase2Duration"])
    requests = cycles["Matches"] + cycles["Rejections"]
    work = {
        "SIM_CYCLE_COST_SUBMITTER": cycles["ActiveSubmitterCount"],
        "SIM_CYCLE_COST_REQUEST": requests,
        "SIM_CYCLE_COST_SCAN": cycles["Rejections"] * cycles["TrimmedSlots"],
    }
    why = f"to the durations of {len(cycles):,} cycles"
    slots = {"SIM_CYCLE_COST_SLOT": float(np.nansum(cycles["TotalSlots"]))}
    _scale(settings, slots, float(fetching.sum()), why)
    totals = {knob: float(np.nansum(each)) for knob, each in work.items()}
    _scale(settings, totals, float(np.nansum(cycles["Duration"] - fetching)), why)


def fit_schedd_costs(
    settings: Settings, history: History, pool: str, period: Period, jobs: Sequence[PastJob]
) -> None:
    busy = 0.0
    for name in history.names(pool, "schedd", *period):
        duty = read_samples(history, pool, "schedd", name, [_DUTY], *period)[_DUTY]
        duty = duty[(duty >= 0) & (duty <= 1)]
        busy += float(duty.mean()) * (period[1] - period[0]) if len(duty) else 0
    # The twin takes each job as a submission of its own.
    work = dict.fromkeys(("SIM_SCHEDD_COST_SUBMIT", "SIM_SCHEDD_COST_RUN"), float(len(jobs)))
    _scale(settings, work, busy, "to the schedds' duty cycles")


def fit_job_overhead(settings: Settings, jobs: Sequence[PastJob]) -> None:
    """It comes off each job's run time, so it is never more than nearly all of them took."""
    timed = [job for job in jobs if job.overhead is not None and job.overhead >= 0]
    if len(timed) >= _LEAST_JOBS:
        mean = fmean(job.overhead or 0 for job in timed)
        shortest = np.quantile([job.runs[-1].end - job.runs[-1].start for job in timed], 0.02)
        why = f"the time that starting and ending took in {len(timed):,} runs"
        settings.set("SIM_JOB_OVERHEAD", round(min(mean, float(shortest)), 2), "inferred", why)


def _scale(settings: Settings, work: dict[str, float], seconds: float, why: str) -> None:
    modelled = sum(settings.number(knob) * amount for knob, amount in work.items())
    if seconds < _LEAST_SECONDS or modelled <= 0 or any(map(settings.is_given, work)):
        return
    for knob in work:
        settings.set(knob, float(f"{settings.number(knob) * seconds / modelled:.3g}"))
    fitted = ", ".join(f"{knob} = {settings.values[knob]}" for knob in work)
    settings.note("inferred", "Costs", f"{fitted}, fitted {why}")
