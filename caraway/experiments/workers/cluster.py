"""The parts of a what-if on the workers of a Dask scheduler."""

import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from caraway.errors import CarawayError, InputError
from caraway.experiments.run import Progress
from caraway.experiments.workers.runners import Runner, Task, gather

CONNECT_SECONDS = 10
_ADDRESS = re.compile(r"([a-z]+://)?\S+:[0-9]{1,5}/?")
_SAME_VERSION = "install the same Caraway and Python for the scheduler and its workers as here"


@contextmanager
def cluster_runner(address: str, say: Callable[[Sequence[str]], None]) -> Iterator[Runner]:
    if not _ADDRESS.fullmatch(address):
        raise InputError(
            f"{address[:80]!r}: give a Dask scheduler's address, as in tls://submit.example.org:8786",
            option="workers",
        )
    try:
        import distributed
    except ImportError:
        message = "this needs Dask; install it with: pip install 'caraway[dask]'"
        raise CarawayError(message, option="workers") from None
    dask: Any = distributed
    try:
        client = dask.Client(address.rstrip("/"), timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        message = f"no Dask scheduler answers at {address}: {error}"
        raise CarawayError(message, option="workers") from None
    with client:
        if not client.nthreads():
            say([f"the scheduler at {address} has no worker yet, so the runs wait for one"])
        try:
            yield partial(_on_cluster, client)
        except dask.KilledWorker:
            message = "every worker that took one of the runs died, perhaps for lack of memory"
            raise CarawayError(message, option="workers") from None
        except (CancelledError, dask.comm.CommClosedError):
            raise CarawayError(f"lost the scheduler at {address}", option="workers") from None


def _on_cluster(client: Any, tasks: Sequence[Task], progress: Progress) -> list[Any]:
    import cloudpickle  # A plan holds what pickle cannot write, such as read-only mappings.

    # The tasks share their plan, so it is sent once. Unlike scattered data, it outlives a worker.
    shared = client.submit(bytes, cloudpickle.dumps(list(tasks)), pure=False)
    # What a worker had in hand as it died goes to another.
    workers, do = client.get_executor(pure=False), _remote()
    try:
        results = gather([workers.submit(do, shared, n) for n in range(len(tasks))], progress)
    except ImportError as error:
        raise CarawayError(f"a worker says: {error}; {_SAME_VERSION}", option="workers") from None
    finally:
        workers.shutdown(wait=False)
    return list(map(pickle.loads, results))


def _remote() -> Callable[[bytes, int], bytes]:
    # A local function travels by value, so the scheduler can read it without Caraway.
    def do(tasks: bytes, place: int) -> bytes:
        # Dask's own encoding would turn named tuples into plain ones.
        return pickle.dumps(pickle.loads(tasks)[place](lambda fraction: None))

    return do
