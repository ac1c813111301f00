"""What format 3 changes in the rows of format 2."""

from collections.abc import Callable

from sqlalchemy import Connection

STEPS: tuple[Callable[[Connection], None], ...] = ()
