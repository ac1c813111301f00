"""A store to import into and export from, for the tests of import."""

import csv
import io

import pytest

from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query
from caraway.model.kinds import KINDS
from caraway.store import Store
from collectors.files.importer import import_files


class Importer:
    def __init__(self, store):
        self.store = store

    def add(self, *contents, pool="p", kind=None, **options):
        """Each content is text, bytes or a path. The files are named f1, f2 and so on."""
        files = [(f"f{n}", io.BytesIO(_as_bytes(each))) for n, each in enumerate(contents, 1)]
        return import_files(self.store, files, pool, kind, **options)

    def export(self, kind="schedd", pool="p", **options):
        return b"".join(export_csv(self.store, Query((pool,), kind, **options))).decode()

    def rows(self, kind="schedd", pool="p", **options):
        return list(csv.DictReader(io.StringIO(self.export(kind, pool, **options))))

    def column(self, metric, kind="schedd", pool="p", **options):
        return [row[metric] for row in self.rows(kind, pool, metrics=(metric,), **options)]

    def everything(self, pool="p"):
        kinds = [kind for kind in KINDS if self.store.names(pool, kind)]
        return {
            "samples": {kind: self.export(kind, pool) for kind in kinds},
            "events": self.store.events(pool),
            "ads": [self.store.latest_ads(pool, kind) for kind in kinds],
            "slots": self.store.machines(pool),
        }


def _as_bytes(content):
    if isinstance(content, str):
        return content.encode()
    return content if isinstance(content, bytes) else content.read_bytes()


@pytest.fixture(name="importer")
def importer_fixture(tmp_path):
    with Store.open(str(tmp_path / "data")) as store:
        yield Importer(store)
