"""What a real pool can be sampled from. A new source is a file and a line in `SOURCES`."""

from collectors.live.source import HTCONDOR
from collectors.source_type import SourceType

# The first that accepts a pool's address samples it. HTCondor's own accepts any, so it is last.
SOURCES = (HTCONDOR,)


def find_source(address: str) -> SourceType:
    return next(source for source in SOURCES if address.startswith(source.prefix))
