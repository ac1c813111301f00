"""A file for each cause. Each reads a `Waiting`, and gives a `Reason` if its cause holds.

The first that holds is given, so what no free slot would cure comes first. Jobs that none of these
holds back are dealt the free slots, and then wait for the `next_cycle`, for one of the `CAPS`, or
because the pool is `busy`.
"""

from collections.abc import Callable, Iterable

from caraway.why.causes import (
    ceiling,
    concurrency_limit,
    cool_down,
    deferred,
    elsewhere,
    excluded,
    failing_start,
    held,
    no_negotiator,
    parallel,
    quota,
    requirements,
    schedd_limit,
    start,
    too_large,
    unavailable,
    unknown,
)
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting

Test = Callable[[Waiting], Reason | None]

# The only ones that can say that a job will never run.
MISMATCHES: tuple[Test, ...] = (
    elsewhere.other_pools,
    too_large.reason,
    requirements.reason,
    start.reason,
    parallel.reason,
)
# Those that a cycle can run into, as it starts more jobs.
CAPS: tuple[Test, ...] = (
    schedd_limit.reason,
    concurrency_limit.reason,
    ceiling.reason,
    quota.reason,
)
ORDER: tuple[Test, ...] = (
    held.reason,
    elsewhere.handed_over,
    schedd_limit.on_the_schedd,
    *MISMATCHES,
    unknown.status,
    deferred.reason,
    cool_down.reason,
    failing_start.reason,
    unavailable.reason,
    no_negotiator.reason,
    excluded.reason,
    schedd_limit.start_vanilla,
    *CAPS,
    unknown.slots,
    quota.passed_over,
    unknown.passed_over,
)


def first_reason(waiting: Waiting, tests: Iterable[Test] = ORDER) -> Reason | None:
    return next(filter(None, (test(waiting) for test in tests)), None)
