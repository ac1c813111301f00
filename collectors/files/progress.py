"""How far an import has read, across all of its files."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

from caraway.limits import MAX_LINE_BYTES


def metered(
    files: Sequence[tuple[str, BinaryIO]], progress: Callable[[float], None] | None
) -> Iterator[tuple[str, io.BufferedReader]]:
    """Each file behind a buffer that can show its first lines without using them up."""
    total = sum(_bytes_left(file) for _, file in files)
    done = 0

    def count(size: int) -> None:
        nonlocal done
        done += size
        if progress and total:
            progress(min(done / total, 1.0))

    for name, file in files:
        yield name, io.BufferedReader(_Counted(file, count), MAX_LINE_BYTES)


def _bytes_left(file: BinaryIO) -> int:
    """0 for a pipe, which has no size to go by."""
    if not file.seekable():
        return 0
    start = file.tell()
    end = file.seek(0, io.SEEK_END)
    file.seek(start)
    return end - start


class _Counted(io.RawIOBase):
    def __init__(self, file: BinaryIO, count: Callable[[int], None]) -> None:
        self._file = file
        self._count = count

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._count(len(data))
        return len(data)
