"""What all the tables share."""

from sqlalchemy import Dialect, MetaData, Text, TypeDecorator

# The CSV form has a year of four digits.
EARLIEST_TIME, LATEST_TIME = 0, 253_402_300_799

metadata = MetaData()


def storable(text: str) -> str:
    """PostgreSQL holds no NUL, and neither database a lone surrogate."""
    return text.replace("\0", "?").encode(errors="replace").decode()


class AnyText(TypeDecorator[str]):
    """Text in which a character that cannot be stored becomes a question mark."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)
