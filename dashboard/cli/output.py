"""Results go to standard output; notes and progress go to standard error."""

import io
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

_PROGRESS_STEPS = 1000


def buffer_stdout() -> None:
    """Under PYTHONUNBUFFERED, Python drops the rest of a write that a signal cuts short."""
    out = sys.stdout
    if out and isinstance(out.buffer, io.RawIOBase):
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(out.buffer), out.encoding, out.errors, line_buffering=True
        )


def write_chunks(chunks: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.flush()


def say(message: str) -> None:
    click.echo(message, err=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        say(f"note: {note}")


@contextmanager
def progress_bar(label: str, *, hidden: bool = False) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the fraction done. Only a terminal is shown the bar."""
    hidden = hidden or not sys.stderr.isatty()
    with click.progressbar(
        length=_PROGRESS_STEPS, label=label, file=sys.stderr, hidden=hidden
    ) as bar:
        yield lambda fraction: bar.update(round(fraction * _PROGRESS_STEPS) - bar.pos)


def _printable(text: str) -> str:
    """A name from an ad must not start a line or steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def format_table(rows: Sequence[Sequence[str]], left: Collection[int]) -> str:
    """Figures are set right, and the columns numbered in `left` are text."""
    rows = [list(map(_printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index in left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
