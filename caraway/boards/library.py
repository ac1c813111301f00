"""All the boards of a console: finding, making and changing them."""

import difflib
import hashlib
import re
import threading
from collections.abc import Callable, Collection
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from caraway.analysis.series.lookup import unknown
from caraway.boards.board import MAX_TITLE, Board, Pin
from caraway.boards.board_file import read_board, write_board
from caraway.boards.storage import SUFFIX, BoardStorage
from caraway.errors import InputError
from caraway.limits import MAX_BOARDS
from caraway.model.history import History
from caraway.text.source import Source

# In characters, which may each take four of the 255 bytes of a file name.
MAX_FILE_NAME = 50
MAX_LINES_QUOTED = 8


class ConflictError(InputError):
    """The board has changed since the text was taken from it. `revision` is what it has now."""

    def __init__(self, message: str, revision: str) -> None:
        super().__init__(message)
        self.revision = revision


class Entry(NamedTuple):
    """A board by its file's name. With a `problem`, `board` is the last that could be read."""

    name: str
    text: str
    board: Board
    problem: str = ""

    @property
    def revision(self) -> str:
        return hashlib.blake2b(self.text.encode(), digest_size=8).hexdigest()


class BoardLibrary:
    """Every call reads the storage afresh. `pages` are the addresses that a chart may come from."""

    def __init__(self, storage: BoardStorage, history: History, pages: Collection[str]) -> None:
        self._storage, self._history, self._pages = storage, history, pages
        self._last_good: dict[str, Entry] = {}
        # By board, the chart that was last taken off it and its place.
        self.removed: dict[str, tuple[int, Pin]] = {}
        self._changing = threading.Lock()

    def entries(self) -> list[Entry]:
        """By title."""
        names = self._storage.names()
        if len(names) > MAX_BOARDS:
            raise InputError(f"there are {len(names)} boards, and the limit is {MAX_BOARDS}")
        found = [self._read(name) for name in names]
        self._last_good = {n: each for n in names if (each := self._last_good.get(n))}
        return sorted(found, key=lambda entry: entry.board.title.casefold())

    def entry(self, name: str) -> Entry:
        names = self._storage.names()
        if name not in names:
            raise unknown("board", name, names)
        return self._read(name)

    def check(self) -> None:
        """Raises InputError for the first board that cannot be read."""
        for entry in self.entries():
            if entry.problem:
                raise InputError(entry.problem)

    def pin(self, title: str, pin: Pin, start: str, end: str) -> None:
        """Adds a chart to the board of that title or name, or to a new one with that range."""
        title = _checked_title(title)
        with self._changing:
            entries = self.entries()
            entry = _called(title, entries) or _new_entry(Board(title, start, end), entries)
            self._apply(entry, lambda board: board.with_pin(pin))

    def create(self, title: str) -> str:
        """The new board's name."""
        title = _checked_title(title)
        with self._changing:
            if _called(title, entries := self.entries()):
                raise InputError(f"there is a board called {title} already; choose another name")
            entry = _new_entry(Board(title), entries)
            self._save(entry.name, write_board(entry.board, ""))
        return entry.name

    def remove(self, name: str, key: str) -> None:
        """Takes a chart off a board, and keeps it in `removed` for `restore`."""

        def without(board: Board) -> Board:
            changed, pins = board.changed(key, "remove"), board.pins_by_key()
            self.removed[name] = list(pins).index(key), pins[key]
            return changed

        self.change(name, without)

    def restore(self, name: str) -> None:
        if (removed := self.removed.pop(name, None)) is None:
            raise InputError("no chart has been removed from this board lately")
        self.change(name, lambda board: board.restored(*removed))

    def change(self, name: str, edit: Callable[[Board], Board]) -> None:
        with self._changing:
            self._apply(self.entry(name), edit)

    def retitle(self, name: str, title: str, shown_title: str) -> None:
        """Its file keeps its name, and so links to it go on working."""
        title = _checked_title(title)

        def retitled(board: Board) -> Board:
            if board.title not in (shown_title, title):
                raise InputError(
                    f"someone has just renamed it {board.title}; cancel, and look at it first"
                )
            if _called(title, [entry for entry in self.entries() if entry.name != name]):
                raise InputError(f"there is a board called {title} already; choose another name")
            return replace(board, title=title)

        self.change(name, retitled)

    def replace_text(self, name: str, text: str, revision: str) -> None:
        """`revision` is that of the text from which the new one was made."""
        with self._changing:
            entry = self.entry(name)
            if revision != entry.revision and text != entry.text:
                raise ConflictError(_conflict(entry.text, text), entry.revision)
            self._save(name, text)

    def delete(self, name: str, revision: str) -> None:
        with self._changing:
            if self.entry(name).revision != revision:
                raise InputError("someone has just changed it; cancel, and look at it first")
            self._storage.delete(name)

    def _apply(self, entry: Entry, edit: Callable[[Board], Board]) -> None:
        if entry.problem:
            # Writing would lose whatever its author was in the middle of.
            raise InputError(f"mend the board's text first: {entry.problem}")
        if (board := edit(entry.board)) != entry.board:
            self._save(entry.name, write_board(board, entry.text))

    def _save(self, name: str, text: str) -> None:
        read_board(Source(name + SUFFIX, text), self._history, self._pages)
        self._storage.write(name, text)

    def _read(self, name: str) -> Entry:
        known, text = self._last_good.get(name), ""
        try:
            source = self._storage.read(name)
            text = source.text
            if known and known.text == text:
                return known
            board = read_board(source, self._history, self._pages)
        except InputError as error:
            return Entry(name, text, known.board if known else Board(name), str(error))
        entry = self._last_good[name] = Entry(name, text, replace(board, title=board.title or name))
        return entry


def _conflict(saved: str, typed: str) -> str:
    lines = difflib.unified_diff(typed.splitlines(), saved.splitlines(), n=0)
    theirs = [line[1:] for line in list(lines)[2:] if line.startswith("+") and line[1:].strip()]
    quoted = [*theirs[:MAX_LINES_QUOTED], *(["…"] if theirs[MAX_LINES_QUOTED:] else [])]
    said = "Not saved: the board has changed since you began to edit its text."
    return "\n".join(
        [f"{said} It has these lines, which yours lacks:", *quoted] if theirs else [said]
    )


def _checked_title(typed: str) -> str:
    title = " ".join(typed.split())
    if not (0 < len(title) <= MAX_TITLE and title.isprintable()):
        raise InputError(f"give the board a name, in up to {MAX_TITLE} plain characters")
    return title


def _called(title: str, entries: list[Entry]) -> Entry | None:
    by_name = {entry.name.casefold(): entry for entry in entries}
    by_title = {entry.board.title.casefold(): entry for entry in entries}
    return (by_name | by_title).get(title.casefold())


def _new_entry(board: Board, entries: list[Entry]) -> Entry:
    """Its file is named by the words of the title alone, so no title can lead elsewhere."""
    if len(entries) >= MAX_BOARDS:
        raise InputError(f"there are {MAX_BOARDS} boards, the limit; delete one")
    stem = "-".join(re.findall(r"\w+", board.title.lower()))[:MAX_FILE_NAME] or "board"
    taken = {entry.name.lower() for entry in entries}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return Entry(next(name for name in names if name not in taken), "", board)
