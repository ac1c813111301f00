"""What is declared about a source of samples."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from caraway.model.history import History
from caraway.model.records import PoolInfo
from collectors.lookup import QueueReader
from collectors.sampler.feed import SampleSource


class SourceType(NamedTuple):
    # How the addresses of its pools begin.
    prefix: str
    # The pool at an address. Raises CarawayError if it could never be sampled.
    describe: Callable[[str], PoolInfo]
    # Starts sampling, given the address, "collector" or "direct", what is stored already, and
    # the site's own job attributes to keep, or None if no jobs are to be read.
    open: Callable[[str, str, History, Sequence[str] | None], SampleSource]
    # What fetches queued jobs on demand, given the address, the history and those attributes.
    queue_reader: Callable[[str, History, Sequence[str]], QueueReader]
