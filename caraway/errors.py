"""The errors that a user sees as one line, never as a traceback."""


class CarawayError(Exception):
    """Something a user can act on. The message is one line that names the cause."""


class InputError(CarawayError):
    """A bad option, file or form value. The message names the value and what is accepted."""
