"""Queries to HTCondor daemons, made in a child process.

The bindings hold the GIL for a whole network call, take no timeout, and exit on a bad config.
So they are never loaded in the server, and a query is ended by ending its process.
"""

import multiprocessing
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, Protocol

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.ads.values import list_expression
from caraway.errors import CarawayError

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
    """Runs one query at a time. The child starts on demand, and again after it has ended."""

    def __init__(self) -> None:
        self._child: tuple[BaseProcess, Connection] | None = None
        self._lock = threading.Lock()
        self._closed = False
        self._seconds = 0.0
        self._deadline = 0.0

    def start(self, query: DaemonQuery, seconds: float) -> None:
        with self._lock:
            if self._closed:
                raise QueryError("was not asked, because sampling has stopped")
            self._seconds = seconds
            self._deadline = time.monotonic() + seconds + _HANDOVER_SECONDS
            try:
                if self._child is None or not self._child[0].is_alive():
                    self._child = _spawn()
                    self._deadline += _START_SECONDS
                self._child[1].send((query, seconds))
            except OSError as error:
                raise QueryError(f"was not asked: no polling process ({error.strerror})") from None

    def is_done(self, wait: float = 0) -> bool:
        """Whether `reply` would return at once, after waiting up to `wait` seconds for that."""
        child = self._child
        left = self._deadline - time.monotonic()
        return child is None or child[1].poll(max(0, min(wait, left))) or left <= wait

    def reply(self) -> list[Ad]:
        """Waits for the query that was started. Raises QueryError."""
        child = self._child
        reply: list[Ad] | str | None = None
        if child is not None and child[1].poll(max(0, self._deadline - time.monotonic())):
            with suppress(EOFError, OSError):
                reply = child[1].recv()
        if isinstance(reply, list):
            return reply
        if reply is not None:
            raise QueryError(f"refused the query or could not be reached ({reply})")
        in_time = time.monotonic() < self._deadline
        status = self.stop()
        if in_time and status != -signal.SIGALRM:
            raise QueryError(f"gave no reply: the polling process ended with status {status}")
        raise QueryError(f"did not answer within {round(self._seconds, 1):g} s")

    def ask(self, query: DaemonQuery, seconds: float) -> list[Ad]:
        self.start(query, seconds)
        return self.reply()

    def stop(self) -> int | None:
        """End the child, and return its exit status."""
        with self._lock:
            if self._child is None:
                return None
            # The pipe closes with its last reference, which a waiting thread may still hold.
            (process, _), self._child = self._child, None
            process.kill()
            process.join()
            return process.exitcode

    def close(self) -> None:
        """Safe from any thread; a query in flight fails at once."""
        self._closed = True
        self.stop()


def _spawn() -> tuple[BaseProcess, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_answer, args=(theirs,), name="caraway-poll", daemon=True)
    with theirs:
        process.start()
    return process, ours


def _answer(parent: Connection) -> None:
    """The child's whole life. It ends when the parent does, even in the middle of a query."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A machine with no HTCondor config draws a warning, yet can query a pool by address.
    warnings.simplefilter("ignore")
    import classad2
    import htcondor2

    with suppress(EOFError, OSError):
        while True:
            query, seconds = parent.recv()
            signal.setitimer(signal.ITIMER_REAL, seconds)
            reply = _run(query, htcondor2, classad2)
            signal.setitimer(signal.ITIMER_REAL, 0)
            parent.send(reply)


def _run(query: DaemonQuery, htcondor: Any, classad: Any) -> list[Ad] | str:
    try:
        return query.run(htcondor, classad)
    except htcondor.HTCondorException as error:
        return " ".join(str(error).split()).rstrip(".")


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
