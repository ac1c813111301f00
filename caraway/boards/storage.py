"""Where the texts of boards are kept: in a folder, or in the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from caraway.errors import InputError
from caraway.store import Store
from caraway.store.private_files import make_private_folder, write_private_file
from caraway.text.source import Source, decode, read_source

SUFFIX = ".toml"
STORE_PREFIX = "boards/"


class FolderStorage:
    """A file NAME.toml for each board. Other programs may change them at any time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        with self._reporting("read"):
            paths = list(self._folder.iterdir()) if self._folder.exists() else []
            # Editors keep their copies under hidden names.
            visible = (path for path in paths if not path.name.startswith("."))
            return sorted(path.stem for path in visible if path.suffix == SUFFIX and path.is_file())

    def read(self, name: str) -> Source:
        return read_source(self._path(name))

    def write(self, name: str, text: str) -> None:
        """A reader, or a crash, finds the old text or the new."""
        with self._reporting("written"):
            make_private_folder(self._folder)
            write_private_file(self._path(name), text.encode())

    def delete(self, name: str) -> None:
        with self._reporting("written"):
            self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        if Path(name).name != name:
            raise InputError(f"{name!r:.80} is not the name of a board")
        return self._folder / f"{name}{SUFFIX}"

    @contextmanager
    def _reporting(self, participle: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"{self._folder}: boards cannot be {participle} there: {error.strerror}"
            raise InputError(problem, option="boards") from None


class DatabaseStorage:
    """Boards go wherever the store goes, into its backups too."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def names(self) -> list[str]:
        return sorted(self._store.get_all(STORE_PREFIX))

    def read(self, name: str) -> Source:
        return decode(name + SUFFIX, self._store.get(STORE_PREFIX + name) or b"")

    def write(self, name: str, text: str) -> None:
        self._store.put(STORE_PREFIX + name, text.encode())

    def delete(self, name: str) -> None:
        self._store.remove(STORE_PREFIX + name)


BoardStorage = FolderStorage | DatabaseStorage
