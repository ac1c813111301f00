"""Formats 1 and 2 kept documents with no checksum."""

from sqlalchemy import Connection, select

from caraway.store.packing import pack
from caraway.store.schema import documents


def add_checksums(connection: Connection) -> None:
    for name in connection.scalars(select(documents.c.name)).all():
        named = documents.c.name == name
        data = connection.execute(select(documents.c.data).where(named)).scalar_one()
        connection.execute(documents.update().where(named).values(data=pack(data, compress=False)))
