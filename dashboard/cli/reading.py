"""Commands that read a store."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from caraway.api.command import Command, Context
from dashboard.cli.options import data_option, options_of
from dashboard.cli.output import say, say_notes, write_chunks

if TYPE_CHECKING:
    from caraway.store import Store


@contextmanager
def reading(data: str) -> Iterator[Context]:
    """Damage that was met in the store is reported at the end."""
    opened: list[Store] = []

    def open_store() -> "Store":
        from caraway.store import Store

        opened.append(stack.enter_context(Store.open(data, create=False)))
        return opened[-1]

    with ExitStack() as stack:
        yield Context(open_store, time.time())
        for store in opened:
            for problem in store.problems():
                say(f"warning: {problem}")


def csv_command(declaration: type[Command]) -> click.Command:
    @click.command(declaration.NAME, help=declaration.__doc__)
    @options_of(declaration)
    @data_option
    def print_rows(command: Command, data: str) -> None:
        with reading(data) as context:
            rows = command.rows(context)
            write_chunks(rows.csv())
            say_notes(rows.notes())

    return print_rows
