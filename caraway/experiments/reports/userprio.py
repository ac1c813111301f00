"""The accountant's records at the end of a run, as `condor_userprio -l -allusers` prints them."""

from collections.abc import Iterator

from caraway.condor.ads.writer import write_long
from caraway.experiments.plan.run_plan import RunPlan
from caraway.twin.pool import Pool


def userprio_text(plan: RunPlan, notes: list[str]) -> Iterator[bytes]:
    """One numbered ad for each variant. What the engine has to say is added to `notes`."""
    for variant in plan.pools:
        pool = Pool(variant.spec, plan.start)
        pool.advance(plan.duration)
        notes += pool.notes
        yield "".join(write_long([pool.userprio()])).encode()
