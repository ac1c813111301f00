"""The findings of an outage: false alarms in healthy weeks, and the time to notice each fault.

Times are simulated, so the figures are the same on any machine.
"""

import io
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import ceil
from random import Random
from typing import NamedTuple

from benchmarks.result import Result
from benchmarks.support.measuring import repeats, scaled
from benchmarks.support.outage_faults import BEGINS, ENDS, FAULTS, Fault, with_fault
from benchmarks.support.outage_pools import (
    BUSY,
    DAY,
    HEALTHY,
    HOUR,
    POLL,
    POOL,
    START,
    Recording,
    Reply,
    replies,
)
from caraway.condor.ads.long_form import write_long
from caraway.findings import Finding, check_pool
from caraway.findings.judge import judge_pool
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from caraway.model.kinds import AD_KINDS
from caraway.store import Store
from collectors.files.importer import import_files

GOAL_SECONDS = 300
# Judging each of a week's 40,320 polls would take too long. So the pool is judged this often,
# and every minute for seven minutes after a sudden change, which is when a finding could err.
_CALM_STEP = 1200
_WATCH = range(30, 420, 60)


class Trial(NamedTuple):
    """Seconds from when the ads showed a fault, and its end, until the findings did."""

    noticed: int | None
    cleared: int | None
    # Each change in the warning and critical findings, as (second, their ids and severities).
    changes: list[tuple[int, list[tuple[str, str]]]]


def run(scale: float = 1) -> list[Result]:
    """`scale` weeks of each healthy pool, and twice as many trials of each fault."""
    seeds, seconds = range(scaled(1, scale)), max(repeats(7 * DAY, scale), HOUR)
    faults = [*FAULTS][: repeats(len(FAULTS), scale)]
    with ProcessPoolExecutor() as workers:
        weeks = {name: workers.map(partial(_healthy, name, seconds), seeds) for name in HEALTHY}
        trials = {
            name: workers.map(partial(_trial, name), range(scaled(2, scale))) for name in faults
        }
        results, of_imports = [], 0
        for name, counts in weeks.items():
            polled, imported = map(sum, zip(*counts, strict=True))
            results.append(
                Result(
                    f"False alarms: {name}", polled * 7 * DAY / seconds / len(seeds), "a week", 0
                )
            )
            of_imports += imported
        results.append(
            Result("False alarms: two snapshots that lack a kind", of_imports, "in all", 0)
        )
        return results + [row for name in faults for row in _rows(name, list(trials[name]))]


def _healthy(name: str, seconds: int, seed: int) -> tuple[int, int]:
    polls = list(replies(HEALTHY[name], seed, seconds))
    return len(false_alarms(polls)), len(
        false_alarms_of_imports(polls, seed, pairs=ceil(2 * seconds / DAY))
    )


def _trial(name: str, seed: int) -> Trial:
    return trial(FAULTS[name], seed)


def _rows(name: str, trials: list[Trial]) -> Iterator[Result]:
    slowest = max(float("inf") if each.noticed is None else each.noticed for each in trials)
    yield Result(f"Time to notice: {name}", slowest, "s", GOAL_SECONDS)
    if extra := sum(max(0, len(each.changes) - 2) for each in trials):
        yield Result(f"Needless changes of findings: {name}", extra, "in all", 0)


def false_alarms(polls: list[tuple[int, Reply]]) -> list[Finding]:
    """A finding that lasts counts once."""
    found, before = [], set()
    history = Recording(polls)
    for second in _times_to_judge(polls):
        now = _alarms(history, second)
        found += [each for each in now if each.key not in before]
        before = {each.key for each in now}
    return found


def false_alarms_of_imports(polls: list[tuple[int, Reply]], seed: int, pairs: int) -> list[Finding]:
    """Two snapshots from ten minutes to half a day apart, with a kind left out of one or both."""
    random, found = Random(seed), []
    whole = [poll for poll in polls if poll[1] and all(poll[1].values())]
    for number in range(pairs):
        first = random.randrange(len(whole) // 2)
        second = min(first + random.choice((600, HOUR, 12 * HOUR)) // POLL, len(whole) - 1)
        lacking = AD_KINDS[number % len(AD_KINDS)]
        snapshots = [(whole[first], random.choice((lacking, None))), (whole[second], lacking)]
        found += [each for each in judge_snapshots(snapshots) if each.severity != "info"]
    return found


def judge_snapshots(snapshots: Iterable[tuple[tuple[int, Reply], str | None]]) -> list[Finding]:
    """Imports each poll as a file of its own, without the kind beside it."""
    with tempfile.TemporaryDirectory() as folder, Store.open(folder) as store:
        for (second, reply), lacking in snapshots:
            stamp = {"LastHeardFrom": START + second}
            ads = [
                ad | stamp if kind == "slots" else ad
                for kind in reply
                if kind != lacking
                for ad in reply[kind]
            ]
            text = "".join(write_long(ads))
            import_files(store, [("any.ads", io.BytesIO(text.encode()))], POOL.name, None)
        return judge_pool(store, POOL.name, START)


def trial(fault: Fault, seed: int) -> Trial:
    healthy = list(replies(BUSY[seed % len(BUSY)], seed, ENDS + 600))
    polls = list(with_fault(iter(healthy), fault))
    differing = [
        second for (second, ads), good in zip(polls, healthy, strict=True) if ads != good[1]
    ]
    shown, mended = max(differing[0], BEGINS + fault.looks_normal), differing[-1] + POLL
    noticed = cleared = None
    changes, state = [], []
    history = Recording(polls)
    for second in range(differing[0], ENDS + 600, POLL):
        is_awaited = (
            second >= mended and cleared is None if noticed is not None else second >= shown
        )
        if not is_awaited and second // POLL % 12:
            continue
        now = _alarms(history, second)
        if state != (state := [(each.key, each.severity) for each in now]):
            changes.append((second, [(each.id, each.severity) for each in now]))
        if noticed is None and any(each.id == fault.finding for each in now):
            noticed = max(0, second - shown)
        if noticed is not None and cleared is None and not now:
            cleared = max(0, second - mended)
    return Trial(noticed, cleared, changes)


def _times_to_judge(polls: list[tuple[int, Reply]]) -> list[int]:
    times = set(range(_CALM_STEP, polls[-1][0], _CALM_STEP))
    watched_until, before = 0, _outline(polls[0][1])
    for second, reply in polls:
        now = _outline(reply)
        is_sudden = any(
            abs(one - other) > max(one, other) * 0.45
            for one, other in zip(before, now, strict=True)
        )
        if is_sudden and second > watched_until:
            times.update(second + later for later in _WATCH)
            watched_until = second + _WATCH[-1]
        before = now
    return sorted(time for time in times if time <= polls[-1][0])


def _outline(reply: Reply) -> tuple[float, ...]:
    """A few figures of a poll. Counts of jobs are padded, so that a handful is no change."""
    ads = reply or dict.fromkeys(AD_KINDS, ())
    jobs = (sum(ad[f"Total{state}Jobs"] for ad in ads["schedd"]) for state in ("Running", "Idle"))
    cores = sum(ad["Cpus"] for ad in ads["slots"])
    return len(ads["negotiator"]), len(ads["schedd"]), cores, *(count + 10 for count in jobs)


def _alarms(history: Recording, second: int) -> list[Finding]:
    found = check_pool(history, POOL.name, DEFAULT_THRESHOLDS, START + second)
    return [each for each in found if each.severity != "info"]
