"""Made-up workloads: when jobs arrive, and what each is like."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import NamedTuple

from caraway.condor.ads.ad import Value
from caraway.twin.workload.model import Submission

DAY = 86400


class Spread(NamedTuple):
    """A value drawn evenly from a range, anew for each submission."""

    low: float
    high: float

    def draw(self, random: Random) -> float:
        if isinstance(self.low, int) and isinstance(self.high, int):
            return random.randint(self.low, self.high)
        return random.uniform(self.low, self.high)


@dataclass(frozen=True, slots=True)
class Once:
    def times(self, start: float, random: Random) -> Iterator[float]:
        yield start

    def expected(self, seconds: float) -> float:
        return 1


@dataclass(frozen=True, slots=True)
class Steady:
    every: float

    def times(self, start: float, random: Random) -> Iterator[float]:
        # Multiplied rather than summed, so that the times do not drift.
        return (start + number * self.every for number in count())

    def expected(self, seconds: float) -> float:
        return seconds // self.every + 1


@dataclass(frozen=True, slots=True)
class Poisson:
    """Random arrivals. With a `swing`, their rate follows a daily wave that tops out at `peak`."""

    every: float
    swing: float = 0
    peak: float = 0

    def times(self, start: float, random: Random) -> Iterator[float]:
        # Arrivals are drawn at the top rate and thinned to the rate of their hour.
        top, time = 1 + self.swing, start
        while True:
            time += random.expovariate(top / self.every)
            level = 1 + self.swing * math.cos(math.tau * (time - self.peak) / DAY)
            if random.random() * top < level:
                yield time

    def expected(self, seconds: float) -> float:
        return seconds / self.every


@dataclass(frozen=True, slots=True)
class Pattern:
    """Submissions like `job`, from its time until just before `until`."""

    arrivals: Once | Steady | Poisson
    job: Submission
    until: float = math.inf
    runtimes: Spread | None = None
    attributes: Mapping[str, Spread] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Makes each a DAG with so many nodes in each layer, all children of all of the layer before.
    layers: tuple[int, ...] = ()

    def submissions(self, seed: int) -> Iterator[Submission]:
        # Two generators, so that a change to the jobs leaves their arrival times alone.
        timing, random = Random(f"{seed} arrivals"), Random(f"{seed} jobs")
        rest = self.job[1:]
        varies = self.runtimes or self.attributes
        for time in self.arrivals.times(self.job.time, timing):
            if time >= self.until:
                return
            job = Submission._make((time, *rest))
            for each in self._nodes(job) if self.layers else (job,):
                yield self._varied(each, random) if varies else each

    def jobs_within(self, seconds: float) -> int:
        span = min(seconds, math.nextafter(self.until, 0)) - self.job.time
        jobs = self.job.count * (sum(self.layers) or 1)
        return round(self.arrivals.expected(span)) * jobs if span >= 0 else 0

    def _nodes(self, job: Submission) -> Iterator[Submission]:
        parents: tuple[str, ...] = ()
        for depth, width in enumerate(self.layers, 1):
            names = tuple(f"step{depth}_{number}" for number in range(1, width + 1))
            yield from (job._replace(node=name, parents=parents) for name in names)
            parents = names

    def _varied(self, job: Submission, random: Random) -> Submission:
        drawn: dict[str, Value] = {
            name: spread.draw(random) for name, spread in self.attributes.items()
        }
        runtime = self.runtimes.draw(random) if self.runtimes else job.runtime
        return job._replace(runtime=runtime, attributes={**job.attributes, **drawn})
