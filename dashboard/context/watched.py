"""Files that the server reads again when they change."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from caraway.errors import CarawayError

WATCH_SECONDS = 1.0

Value = TypeVar("Value")

log = logging.getLogger(__name__)


class Watched(Generic[Value]):
    """`value` is what `read` last gave without an error. An error at the start is raised."""

    def __init__(self, paths: Sequence[str], read: Callable[[], Value]) -> None:
        self._paths, self._read = paths, read
        self._seen = self._taken = self._versions()
        self.value = read()
        # Why the files as they are now are not in force, if they are not.
        self.problem = ""
        self.listeners: list[Callable[[Value], None]] = []

    def check(self) -> None:
        """A change is taken up once it has stood for two checks, and so is written whole."""
        before, self._seen = self._seen, self._versions()
        if self._seen != before or self._seen == self._taken:
            return
        self._taken = self._seen
        try:
            self.value, self.problem = self._read(), ""
        except CarawayError as error:
            self.problem = f"{error}. The last good version stays in force."
            log.warning("%s", self.problem)
            return
        log.info("read %s again", ", ".join(self._paths))
        for listener in self.listeners:
            listener(self.value)

    def _versions(self) -> list[object]:
        return [_version(Path(path)) for path in self._paths]


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
