"""What all the tables share."""

from sqlalchemy import Dialect, MetaData, Text, TypeDecorator

from caraway.store.packing import storable

metadata = MetaData()


class AnyText(TypeDecorator[str]):
    """Text in which a character that cannot be stored becomes a question mark."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)
