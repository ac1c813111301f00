"""Hold the twin against recordings of `tests.real.recording`, and print the manual's figures.

python -m tests.real.predictions backtest FOLDER       each run, replayed with its own config
python -m tests.real.predictions predict SMALL LARGE   from the first's first run, the second's
python -m tests.real.predictions forecasts FOLDER      or `campus`, for the simulated pool
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean, median

from caraway.clone.backtest import backtest
from caraway.clone.cloning import clone_pool
from caraway.clone.figures import figures_of
from caraway.clone.forecast import Forecaster
from caraway.text.source import read_source
from tests.caraway.clone.pools import SampledScenario, recorded

FIGURES = ("mean_wait", "turnaround")
TOLERANCE = 0.15


def clone_of(run):
    return clone_pool(recorded(run), "p", configs=[read_source(run / "pool.conf")])


def real_ranges(clones):
    """By submitter and figure. Jobs that were held have none."""
    found = defaultdict(list)
    for clone in clones:
        for key, value in _figures(figures_of(clone.observed)):
            found[key].append(value)
    return {key: (min(values), max(values)) for key, values in found.items()}


def backtested(runs):
    """Rows of the submitter and figure, the real runs' range, each run's replay, and the seeds'."""
    clones = list(map(clone_of, runs))
    results = list(map(backtest, clones))
    for key, real in real_ranges(clones).items():
        seeds = [dict(_figures(each))[key] for result in results for each in result.whole.runs]
        shown = [dict(_figures(result.whole.simulated))[key] for result in results]
        yield key, real, shown, (min(seeds), max(seeds))


def predicted(run, larger_runs):
    """The same rows, for one run's jobs on the machines of the others: the mean of the seeds."""
    larger = list(map(clone_of, larger_runs))
    result = backtest(replace(clone_of(run), machines=larger[0].machines))
    for key, real in real_ranges(larger).items():
        seeds = [dict(_figures(each))[key] for each in result.whole.runs]
        yield key, real, [fmean(seeds)], (min(seeds), max(seeds))


def is_close(value, real):
    return (1 - TOLERANCE) * real[0] <= value <= (1 + TOLERANCE) * real[1]


def forecasts(history, pool, moments, configs=(), calibrate_every=0):
    """Of up to 8 waiting jobs at each moment: the moment, the range, the start and the horizon.

    To save time, a calibration may be kept for some seconds, which can only make it worse.
    """
    calibrated, calibration = 0, None
    starts = {
        job.record.id[:3]: job.record.runs[0].start for job in history.jobs(pool) if job.record.runs
    }
    for now in moments:
        then = Forecaster(history, pool, now, configs)
        if calibration and now - calibrated < calibrate_every:
            then.calibration = calibration
        else:
            calibrated, calibration = now, then.calibration
        waiting = [job for job in then.queue if not job.runs and job[1:4] in starts]
        waiting = [job for job in waiting if starts[job[1:4]] > now and not job.apart]
        chosen = Random(-now).sample(waiting, min(len(waiting), 8))
        if chosen and then.calibration:
            others = [job for job in then.queue if not any(job is each for each in chosen)]
            for job, foreseen in zip(chosen, then.ranges(others, chosen), strict=True):
                yield now, foreseen, starts[job[1:4]], then.horizon


def holds(now, foreseen, start, horizon):
    earliest = now + horizon if foreseen.earliest is None else foreseen.earliest
    return earliest <= start <= (foreseen.latest or start)


def _figures(figures):
    for name, own in figures.submitters.items():
        for figure in FIGURES:
            if (value := getattr(own, figure)) is not None:
                yield (name, figure), value


def _runs(folder):
    return sorted(path.parent for path in Path(folder).glob("*/history.ads"))


def _print_rows(rows):
    for (name, figure), real, shown, seeds in rows:
        values = ", ".join(f"{value:.0f}{'' if is_close(value, real) else '!'}" for value in shown)
        spans = (f"{low:.0f} to {high:.0f}" for low, high in (real, seeds))
        print("{} {}: real {}; seeds {}; twin {}".format(name, figure, *spans, values))


def _print_forecasts(where):
    if where == "campus":
        campus = SampledScenario().go_on(6 * 3600)
        readings = campus.history.queue_times(campus.pool, campus.now - 4 * 3600, campus.now - 3600)
        found = forecasts(campus.history, campus.pool, readings[:: len(readings) // 40], (), 3600)
    else:
        found = []
        for run in _runs(where):
            history = recorded(run)
            first, last = history.job_span("p")
            moments = range(first + 600, last, 35)
            found += forecasts(history, "p", moments, [read_source(run / "pool.conf")])
    found = list(found)
    bounded = [row for row in found if row[1].latest]
    print(f"{sum(holds(*row) for row in found)} of {len(found)} started within their range")
    print(f"{len(found) - len(bounded)} ranges had no end. Medians of the others, in seconds:")
    print("  width", median(each.latest - each.earliest for _, each, *_ in bounded))
    print("  error", median(abs(each.likely - start) for _, each, start, _ in bounded))
    print("  wait", median(start - now for now, _, start, _ in bounded))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["backtest", folder]:
            _print_rows(backtested(_runs(folder)))
        case ["predict", small, large]:
            _print_rows(predicted(_runs(small)[0], _runs(large)))
        case ["forecasts", where]:
            _print_forecasts(where)
        case _:
            sys.exit(__doc__)
