"""The accountant's records at the end of a run, as `condor_userprio -l -allusers` prints them."""

from collections.abc import Iterator, Sequence

from caraway.condor.ads.writer import write_long
from caraway.experiments.plan import PlannedPool
from caraway.experiments.runs import RUN_START, RunRequest
from caraway.twin.pool import Pool


def userprio_text(
    request: RunRequest, planned: Sequence[PlannedPool], notes: list[str]
) -> Iterator[bytes]:
    """One numbered ad for each variant. What the engine has to say is added to `notes`."""
    for variant in planned:
        pool = Pool(variant.spec, RUN_START)
        pool.advance(request.duration)
        notes += pool.notes
        yield "".join(write_long([pool.userprio()])).encode()
