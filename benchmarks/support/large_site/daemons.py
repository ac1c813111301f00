"""The site's daemons, submitters and accounts. Their numbers are given for many times at once."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.support.large_site.jobs import idle_jobs, running_jobs
from benchmarks.support.large_site.size import BORN, Size, schedd_name, user_name
from benchmarks.support.pool_ads import recorded
from caraway.condor.ads.ad import Ad
from caraway.model.samples import Times

NEGOTIATOR = "cm.example.org"

Numbers = dict[str, np.ndarray]


class Publisher(NamedTuple):
    ad_type: str
    constant: Ad
    numbers: Callable[[Times], Numbers]
    period: int = 300
    phase: int = 0

    def times(self, start: int, end: int) -> Times:
        return np.arange(end - (end + self.phase) % self.period, start, -self.period)[::-1]

    def columns(self, times: Times) -> Numbers:
        clocks = {"LastHeardFrom": times, "MyCurrentTime": times}
        return self.numbers(times) | clocks | {"UpdateSequenceNumber": times // self.period}

    def ad(self, time: int) -> Ad:
        columns = self.columns(self.times(time - self.period, time))
        return self.constant | {name: values.item() for name, values in columns.items()}


def publishers(size: Size) -> Iterator[Publisher]:
    yield _daemon("Collector", "collector.ad", "cm", _busy)
    yield _daemon("Negotiator", "negotiator.ad", NEGOTIATOR, _cycles)._replace(period=60)
    for number in range(size.schedds):
        numbers = partial(_schedd, size, number)
        yield _daemon("Schedd", "schedd.ad", schedd_name(number), numbers, 7 * number)
    root: Ad = {"MyType": "Accounting", "Name": "<none>", "NegotiatorName": NEGOTIATOR}
    yield Publisher("Accounting", root | {"IsAccountingGroup": True}, lambda t: {"LastUpdate": t})
    for user in range(size.submitters):
        ad: Ad = {"Name": user_name(user), "DaemonStartTime": BORN}
        submitter = ad | {"MyType": "Submitter", "ScheddName": size.schedd_of(user)}
        phase = 7 * (user % size.schedds)
        yield Publisher("Submitter", submitter, partial(_submitter, size, user), phase=phase)
        ad |= {"MyType": "Accounting", "NegotiatorName": NEGOTIATOR, "AccountingGroup": "<none>"}
        ad |= {"IsAccountingGroup": False, "PriorityFactor": 1000.0, "BeginUsageTime": BORN}
        yield Publisher("Accounting", ad, partial(_account, size, user))


def _daemon(
    ad_type: str, file: str, name: str, numbers: Callable[[Times], Numbers], phase: int = 0
) -> Publisher:
    own: Ad = {"Name": name, "Machine": name, "MyAddress": f"<127.0.0.1:1?alias={name}>"}
    own |= {"DaemonStartTime": BORN, "DaemonLastReconfigTime": BORN}
    return Publisher(ad_type, recorded(file) | own, numbers, phase=phase)


def _noise(seed: int, times: Times, below: int) -> np.ndarray:
    return (np.sin(times * 12.9898 + seed * 78.233) * 43_758.5453 % 1 * below).astype(int)


def _busy(times: Times, seed: int = 0) -> Numbers:
    return {"RecentDaemonCoreDutyCycle": _noise(seed, times, 4000) / 10_000}


def _cycles(times: Times) -> Numbers:
    numbers = _busy(times)
    for back in range(3):
        end = times - 60 * back
        took = 20 + _noise(0, end, 20)
        figures = {"End": end, "Time": end - took, "Duration": took, "Period": 0 * end + 60}
        numbers |= {f"LastNegotiationCycle{name}{back}": each for name, each in figures.items()}
    return numbers


def _schedd(size: Size, number: int, times: Times) -> Numbers:
    users = range(number, size.submitters, size.schedds)
    running = sum(running_jobs(size, user) for user in users) + _noise(number, times, 50)
    idle = sum(map(idle_jobs, users)) + _noise(number, times, 500)
    done = (times - BORN) * size.jobs_a_day // size.schedds // 86_400
    numbers = {"TotalRunningJobs": running, "TotalIdleJobs": idle, "TotalJobAds": running + idle}
    numbers |= {"MaxJobsRunning": 0 * times + 10_000, "StatsLifetime": times - BORN}
    for name in "JobsSubmitted", "JobsStarted", "JobsCompleted", "JobsExited":
        numbers |= {name: done, f"Recent{name}": 300 + _noise(number, times, 50)}
    return numbers | _busy(times, number)


def _submitter(size: Size, user: int, times: Times) -> Numbers:
    running = running_jobs(size, user) + _noise(user, times, 5)
    idle = idle_jobs(user) + _noise(user, times, 30) * bool(idle_jobs(user))
    numbers = {"RunningJobs": running, "WeightedRunningJobs": running, "IdleJobs": idle}
    return numbers | {"WeightedIdleJobs": idle, "HeldJobs": 0 * times + 10 * (user % 10 == 0)}


def _account(size: Size, user: int, times: Times) -> Numbers:
    usual, noise = running_jobs(size, user), _noise(user, times, 2**16)
    held, used = usual + noise % 5, usual * (times - BORN) + noise % 200
    return {
        "ResourcesUsed": held,
        "WeightedResourcesUsed": held,
        "AccumulatedUsage": used,
        "WeightedAccumulatedUsage": used,
        "Priority": 1000 * usual + noise / 65,
        "SubmitterLimit": noise / 3001,
        "SubmitterShare": noise / 2**16 / size.submitters,
        "LastUpdate": times,
    }
