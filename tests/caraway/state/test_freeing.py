"""A large pool's snapshot takes 150 MB, so whatever holds one must not wait for the collector."""

import gc

from caraway.findings import check_pool
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from caraway.model.snapshots import MachineSnapshot
from caraway.why import why_idle
from tests.caraway.clone.pools import SampledScenario


def test_judging_and_explaining_leave_no_snapshot_in_a_reference_cycle():
    campus = SampledScenario().go_on(600)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        for _ in range(2):
            check_pool(campus.go_on(300).history, campus.pool, DEFAULT_THRESHOLDS, None)
            causes = {each.cause for each in why_idle(campus.history, campus.pool).explanations}
        gc.collect()
        kept = [each.time for each in gc.garbage if isinstance(each, MachineSnapshot)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert "busy" in causes
    assert kept == []
