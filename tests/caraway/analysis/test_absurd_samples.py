"""An imported CSV can hold any number in any column."""

import json

import numpy as np
import pytest

from caraway.analysis.recent.inference import RING_ATTRIBUTES
from caraway.analysis.recent.sawtooth import measure
from caraway.analysis.series.query import Query, metric_names
from caraway.analysis.series.thinning import lines
from caraway.findings import CHECKS
from tests.caraway.findings.findings import found
from tests.caraway.histories import T0, Written, exported

NUMBERS = [None, 0, 1, -1, 0.5, 20, 60, 400, 1e30, -1e30, T0, T0 + 100]
NEGOTIATOR = [f"LastNegotiationCycle{what}{n}" for what in ("Period", "Time") for n in (0, 1)]


def absurd_history(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.choice([1, 20, 20, 400], random.integers(1, 40)))

    def column():
        few = [NUMBERS[i] for i in random.integers(len(NUMBERS), size=random.integers(1, 4))]
        anything = [few[i] for i in random.integers(len(few), size=len(times))]
        return [anything, times, T0 + times, times // 40 * 40][random.integers(4)]

    history = Written()
    for kind in ("schedd", "negotiator", "cycle", "slots"):
        read = {name for check in CHECKS for name in check.reads.get(kind, ())}
        names = sorted({*read, *RING_ATTRIBUTES, *NEGOTIATOR, "DCSelectWaittime"})
        history.add("Unclaimed", times, kind, **{name: column() for name in names})
    return history


@pytest.mark.parametrize("seed", range(40))
def test_nothing_fails_on_numbers_that_make_no_sense(seed):
    history = absurd_history(seed)
    json.dumps([finding.as_json() for finding in found(history)], allow_nan=False)
    for metric in ("RecentJobsSubmitted", "RecentDCSelectWaittime", "NaiveJobStartRate"):
        assert measure(history, "p", "Unclaimed", metric).summary
    for kind in ("schedd", "cycle"):
        metrics = tuple(metric_names(history, "p", kind))
        query = Query(("p",), kind, metrics=metrics, start=T0 + 30)
        assert not any(np.isinf(line.values).any() for line in lines(history, query, buckets=5))
    rates = [row.get("JobStartRate", "") for row in exported(history, window=60, quantum=20)]
    assert not any(rate.startswith("-") for rate in rates)
