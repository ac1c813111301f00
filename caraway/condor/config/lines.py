"""Split config text into statements: comments dropped, continuations and blocks joined."""

import io
import re
from collections.abc import Iterator

from caraway.errors import InputError
from caraway.text.source import Source

_BLOCK = re.compile(r"([\w.$():]+)\s*@=\s*(\S*)")


def statements(source: Source) -> Iterator[tuple[str, str]]:
    """Each after its place. A block comes out as an assignment whose value holds line breaks."""
    # Lines that were copied from a web page bring no-break spaces.
    text = source.text.replace("\N{NO-BREAK SPACE}", " ")
    lines = enumerate(io.StringIO(text, newline=None), start=1)
    for number, line in lines:
        if not line.strip() or _is_comment(line):
            continue
        where = f"{source.name}:{number}"
        text = _continued(line.strip(), lines)
        if block := _BLOCK.fullmatch(text):
            text = f"{block[1]} = {_block(where, block[2], lines)}"
        if text:
            yield where, text


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _continued(text: str, lines: Iterator[tuple[int, str]]) -> str:
    pieces = []
    while text.endswith("\\"):
        pieces.append(text[:-1])
        text = next((line.strip() for _, line in lines if not _is_comment(line)), "")
    return "".join([*pieces, text]).strip()


def _block(where: str, tag: str, lines: Iterator[tuple[int, str]]) -> str:
    body: list[str] = []
    for _, line in lines:
        if line.strip() == f"@{tag}":
            return "\n".join(body)
        if line.strip() and not _is_comment(line):
            body.append(_continued(line.strip(), lines))
    raise InputError(f"{where}: this block never ends; close it with a line that says @{tag}")
