"""What is declared about a source of samples."""

from collections.abc import Callable
from typing import NamedTuple

from caraway.model.history import History
from caraway.model.records import PoolInfo
from collectors.sampler.feed import SampleSource


class SourceType(NamedTuple):
    # How the addresses of its pools begin.
    prefix: str
    # The pool at an address. Raises CarawayError if it could never be sampled.
    describe: Callable[[str], PoolInfo]
    # Starts sampling, given the address, "collector" or "direct", and what is stored already.
    open: Callable[[str, str, History], SampleSource]
