"""The errors that a user sees as one line, never as a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class CarawayError(Exception):
    """Something a user can act on. The message is one line that names the cause.

    It reaches pages and notebooks too, so it names no command-line flag. `option` is the option
    that was wrong or would help, without its dashes: the command line adds its flag, and a form
    can show the message beside that field.
    """

    def __init__(self, message: str, *, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class InputError(CarawayError):
    """A bad option, file or form value. The message names the value and what is accepted."""


class ForbiddenError(CarawayError):
    """The caller's role does not allow it."""


@contextmanager
def about_option(option: str) -> Iterator[None]:
    """Marks an InputError raised inside as being about this option."""
    try:
        yield
    except InputError as error:
        error.option = option
        raise


@contextmanager
def located(where: str) -> Iterator[None]:
    """Puts a place, such as a file and line, before an InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}", option=error.option) from None
