"""Queries to HTCondor daemons, made in a child process.

The bindings hold the GIL for a whole network call, take no timeout, and exit on a bad config.
So they are never loaded in the server, and a query is ended by ending its process.
"""

import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.ads.values import list_expression
from caraway.errors import CarawayError
from caraway.processes import Workers

# What a child may take beyond a query's own deadline: to start, and to hand over the reply.
_START_SECONDS = 5.0
_HANDOVER_SECONDS = 0.5


class DaemonQuery(Protocol):
    def run(self, htcondor: Any, classad: Any) -> list[Ad]:
        """Called in the child, with the modules of the bindings."""


class AdQuery(NamedTuple):
    address: str
    ad_type: str
    # Empty asks for whole ads.
    projection: tuple[str, ...] = ()
    statistics: str | None = None
    constraint: str | None = None
    # Applied to each ad before it leaves the child.
    trim: Callable[[Ad], Ad] | None = None

    def run(self, htcondor: Any, classad: Any) -> list[Ad]:
        found = htcondor.Collector(self.address).query(
            getattr(htcondor.AdType, self.ad_type),
            constraint=self.constraint,
            projection=list(self.projection),
            statistics=self.statistics,
        )
        ads = (plain_ad(ad, classad) for ad in found)
        return list(map(self.trim, ads) if self.trim else ads)


class KnobQuery(NamedTuple):
    """The reply is one ad, with the text of each wanted knob that has a value in that daemon."""

    address: str
    kind: str
    wanted: Callable[[str], bool]

    def run(self, htcondor: Any, classad: Any) -> list[Ad]:
        location = {"MyAddress": self.address, "MyType": "Generic", "Name": self.kind}
        config = htcondor.RemoteParam(classad.ClassAd(location))
        own, knobs = f"{self.kind.upper()}.", {}
        # SCHEDD.X comes last, and so wins over X.
        for name in sorted(config, key=lambda name: name.upper().startswith(own)):
            knob = name[len(own) :] if name.upper().startswith(own) else name
            if self.wanted(knob):
                knobs[knob.upper()] = knob, config[name]
        return [{knob: text for knob, text in knobs.values() if text != "Not defined"}]


class QueryError(CarawayError):
    """Why a daemon gave no reply, worded to follow its name."""


def require_bindings() -> None:
    if find_spec("htcondor2") is None:
        raise CarawayError(
            "a live pool needs HTCondor's Python bindings; install them in Caraway's environment "
            "with: pip install 'htcondor>=24' (Linux only)",
            option="pool",
        )


class QueryProcess:
    """Runs one query at a time. The child is kept, and with it the daemons' security sessions."""

    def __init__(self) -> None:
        self._workers = Workers("spawn")
        self._lock = threading.Lock()
        self._closed = False
        self._reply: Future[list[Ad]] = Future()
        self._deadline = 0.0

    def start(self, query: DaemonQuery, seconds: float) -> None:
        """If it cannot be put, `reply` says why."""
        self._asked = query, seconds
        self._deadline = time.monotonic() + seconds + _HANDOVER_SECONDS
        self._deadline += 0 if self._workers.started else _START_SECONDS
        try:
            with self._lock:
                if self._closed:
                    raise CancelledError
                self._reply = self._workers.submit(_answer, query, seconds)
        except (CancelledError, OSError, BrokenExecutor) as error:
            self._reply = Future()
            self._reply.set_exception(error)

    def is_done(self, wait: float = 0) -> bool:
        """Whether `reply` would return at once, after waiting up to `wait` seconds for that."""
        left = self._deadline - time.monotonic()
        with suppress(TimeoutError, CancelledError):
            self._reply.exception(max(0, min(wait, left)))
        return self._reply.done() or left <= wait

    def reply(self) -> list[Ad]:
        """Waits for the query that was started. Raises QueryError."""
        late = f"did not answer within {round(self._asked[1], 1):g} s"
        try:
            with suppress(BrokenExecutor):
                return self._result()
            # The child had died before it was asked.
            self.start(*self._asked)
            return self._result()
        except CancelledError:
            cause = "was not asked, because sampling has stopped"
        except TimeoutError:
            cause = late
        except (OSError, BrokenExecutor) as error:
            status = getattr(error, "exitcode", None)
            cause = f"gave no reply: the polling process ended with status {status}"
            if status in (None, -signal.SIGALRM):
                cause = late if status else f"was not asked: no polling process ({error})"
        self.stop()
        raise QueryError(cause)

    def ask(self, query: DaemonQuery, seconds: float) -> list[Ad]:
        self.start(query, seconds)
        return self.reply()

    def stop(self) -> None:
        """Ends the child. The next query starts another."""
        self._workers.stop()

    def close(self) -> None:
        """Safe from any thread; a query in flight fails at once."""
        with self._lock:
            self._closed = True
        self.stop()

    def _result(self) -> list[Ad]:
        return self._reply.result(max(0, self._deadline - time.monotonic()))


def _answer(query: DaemonQuery, seconds: float) -> list[Ad]:
    # A machine with no HTCondor config draws a warning, yet can query a pool by address.
    warnings.simplefilter("ignore")
    import classad2
    import htcondor2

    # This ends a hung child even if its parent has been killed.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return query.run(htcondor2, classad2)
    except Exception as error:
        # The bindings raise ValueError and others besides their own, and not all can be pickled.
        cause = " ".join(str(error).split()).rstrip(".")
        raise QueryError(f"refused the query or could not be reached ({cause})") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def plain_ad(ad: Any, classad: Any) -> Ad:
    plain: Ad = {}
    for name in ad:
        # A string in another encoding costs its attribute, not every poll of the pool.
        with suppress(UnicodeError):
            plain[sys.intern(name)] = _plain(ad[name], classad)
    return plain


def _plain(value: Any, classad: Any) -> Value:
    # Undefined and error are members of an integer enum, equal to 2 and 1.
    if isinstance(value, classad.Value):
        return None
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, list):
        return list_expression(_plain(item, classad) for item in value)
    return Expression(" ".join(str(value).split()))
