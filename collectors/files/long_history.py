"""The bulk of a large job history in the long form, read and packed by two processes.

This is only a short cut. It stops short of the file's end, and of the first piece that has
anything but finished jobs. The usual reader goes on from there, and so gives every message.
"""

import gc
import io
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from caraway.condor.ads.reader import ad_form
from caraway.errors import InputError
from caraway.limits import MAX_LINE_BYTES
from caraway.model.jobs.job import Job, PackedJobs
from caraway.model.jobs.reader import LocatedJob, read_jobs_and_ads
from caraway.model.jobs.record import JobRecord
from caraway.store.jobs.changes import pack_jobs

PIECE_BYTES = 2**21
# Starting a process takes about as long as reading this many pieces.
PIECES_READ_ALONE = 16

# How far past its size a piece may go on to the end of an ad.
_MOST_EXTRA_BYTES = 2**18
_AD_ENDINGS = (b"\n", b"\r\n", b"***")
# More objects than a piece makes, which are all freed without the garbage collector.
_GC_THRESHOLD = 100_000


class _Packed(NamedTuple):
    jobs: PackedJobs
    lines: int


class LongHistory:
    """Take all of `packed_jobs`, and then read `rest`."""

    def __init__(self, file: io.BufferedReader) -> None:
        # The line at which the jobs just given begin, and in the end that at which `rest` does.
        self.line = 1
        self._file = file
        self._unused: deque[bytes] = deque()

    def packed_jobs(self) -> Iterator[PackedJobs]:
        # The last good piece is left too: the ad before tells whether the final one is cut off.
        held = None
        with _SecondProcess() as second:
            for packed in _pack_all(self._pieces(), second):
                if packed is None:
                    return
                if held:
                    yield held.jobs
                    self._unused.popleft()
                    self.line += held.lines
                held = packed

    def rest(self) -> io.BufferedReader:
        return io.BufferedReader(_Resumed(b"".join(self._unused), self._file), MAX_LINE_BYTES)

    def _pieces(self) -> Iterator[bytes]:
        """Runs of whole ads, each with an attribute on its first line."""
        while _opens_ad(self._file):
            parts = [self._file.read(PIECE_BYTES), self._file.readline(_MOST_EXTRA_BYTES)]
            room, is_whole = _MOST_EXTRA_BYTES, False
            while not is_whole and parts[-1].endswith(b"\n"):
                parts.append(line := self._file.readline(room))
                room -= len(line)
                has_ended = line.startswith(_AD_ENDINGS) and line.endswith(b"\n")
                is_whole = has_ended and _opens_ad(self._file)
            self._unused.append(b"".join(parts))
            if not is_whole:
                return
            yield self._unused[-1]


def _opens_ad(file: io.BufferedReader) -> bool:
    # Only a letter may be left in the buffer, so `_pack` looks at the rest of the line.
    return file.peek()[:1].isalpha()


def _pack_all(pieces: Iterator[bytes], second: "_SecondProcess") -> Iterator[_Packed | None]:
    yield from map(_pack, islice(pieces, PIECES_READ_ALONE))
    for theirs in pieces:
        second.give(theirs)
        ours = [_pack(piece) for piece in islice(pieces, 1)]
        yield second.take() or _pack(theirs)
        yield from ours


def _pack(piece: bytes) -> _Packed | None:
    """None unless these are ads of finished jobs, about which there is nothing to say."""
    if ad_form(io.BytesIO(piece).readline()) != "long":
        return None
    jobs: list[Job] = []
    notes: list[str] = []
    try:
        for found in read_jobs_and_ads("", io.BufferedReader(io.BytesIO(piece)), notes, 0):
            if not isinstance(found, LocatedJob) or not _is_plain(found.job):
                return None
            jobs.append(Job(found.job, found.ad))
    except InputError:
        return None
    packed = pack_jobs(jobs) if jobs and not notes else None
    return packed and _Packed(packed, piece.count(b"\n"))


def _is_plain(job: JobRecord) -> bool:
    return job.source == "history" and job.id.proc >= 0 and job.role != "factory"


class _SecondProcess:
    """Packs one piece at a time. If it cannot start or has died, it answers None.

    A fork is not safe in the server, which has threads, and multiprocessing's other ways would
    run the caller's script again.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "_SecondProcess":
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError), self._process:
                pass

    def give(self, piece: bytes) -> None:
        with suppress(OSError):
            # In a session of its own, so that Ctrl-C is left to the first process.
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )
            _send(piece, self._process.stdin)

    def take(self) -> _Packed | None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if self._process and self._process.stdout:
                answer = pickle.load(self._process.stdout)
                return answer and _Packed(*answer)
        return None


def _send(message: object, pipe: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    """Ends with the pipe, and so with the first process, however that ends."""
    gc.set_threshold(_GC_THRESHOLD)
    # Under PYTHONUNBUFFERED, sys.stdout drops the rest of a write that a signal cuts short.
    with suppress(EOFError), open(sys.stdout.fileno(), "wb", closefd=False) as answers:
        while True:
            packed = _pack(pickle.load(sys.stdin.buffer))
            _send(packed and tuple(packed), answers)


class _Resumed(io.RawIOBase):
    """A file with what was read from it put back."""

    def __init__(self, head: bytes, file: io.BufferedReader) -> None:
        self._head, self._file = io.BytesIO(head), file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._file.readinto(buffer)


if __name__ == "__main__":
    _serve()
