"""A user's text, with where it came from."""

from dataclasses import dataclass
from pathlib import Path

from caraway.errors import InputError
from caraway.limits import MAX_SOURCE_BYTES

NOT_TEXT = "not UTF-8 text; unpack it if it is compressed, or save it as UTF-8 (a workbook as CSV)"


@dataclass(frozen=True, slots=True)
class Source:
    """Text to be parsed. Only text with a `path` may read files or environment variables."""

    name: str
    text: str
    path: Path | None = None


def decode(name: str, data: bytes, path: Path | None = None) -> Source:
    try:
        return Source(name, data.decode("utf-8-sig"), path)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: {NOT_TEXT}") from None


def read_source(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a readable file") from None
    if len(data) > MAX_SOURCE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_SOURCE_BYTES // 2**20} MiB")
    return decode(str(path), data, path)
