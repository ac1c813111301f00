"""What all the tables share."""

from typing import Any

from sqlalchemy import Column, Dialect, Integer, MetaData, Table, Text, TypeDecorator
from sqlalchemy.schema import SchemaItem

from caraway.store.packing import storable

metadata = MetaData()


class AnyText(TypeDecorator[str]):
    """Text in which a character that cannot be stored becomes a question mark."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


def pool_table(name: str, *columns: SchemaItem, **options: Any) -> Table:
    """A table whose key begins with the pool that a row belongs to."""
    return Table(name, metadata, Column("pool_id", Integer, primary_key=True), *columns, **options)
