"""A kind that is declared and registered, in a copy of the code, needs nothing else."""

import shutil
import subprocess
import sys
from pathlib import Path

import caraway

DECLARATION = """
from caraway.model.kinds.kind import CollectorQuery, Kind

LICENCE = Kind(
    "licence",
    my_types=("License",),
    qualifier="Server",
    telltales=("Seats",),
    query=CollectorQuery("License"),
    additive=True,
    gauges=(("Seats", "seats", "Seats in use"),),
)
"""
USE = """
import io
from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query
from caraway.model.metrics import describe
from caraway.store import Store
from collectors.files.importer import import_files
from collectors.live.questions import POLL_QUERIES

ad = 'Name = "cad"\\nServer = "{}"\\nseats = {}\\nLastHeardFrom = 1790000000\\n\\n'
file = io.BytesIO((ad.format("a", 3) + ad.format("b", 4)).encode())
with Store.open("data") as store:
    import_files(store, [("saved", file)], "p", None)
    print(b"".join(export_csv(store, Query(("p",), "licence", (), ("Seats",)))).decode(), end="")
query = POLL_QUERIES["licence"]
print(describe("licence", "seats").unit, query.ad_type, "Seats" in query.projection)
"""


def test_one_file_and_one_line_make_a_kind(tmp_path):
    root = Path(caraway.__file__).parent.parent
    for package in ("caraway", "collectors"):
        shutil.copytree(root / package, tmp_path / package)
    kinds = tmp_path / "caraway/model/kinds"
    (kinds / "licence.py").write_text(DECLARATION)
    registry = (kinds / "__init__.py").read_text()
    registered = "from caraway.model.kinds import licence\n_REGISTERED = (licence.LICENCE,"
    (kinds / "__init__.py").write_text(registry.replace("_REGISTERED = (", registered))
    done = subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "time,pool,kind,name,Seats",
        "2026-09-21T14:13:20Z,p,licence,cad/a,3",
        "2026-09-21T14:13:20Z,p,licence,cad/b,4",
        "seats License True",
    ], done.stderr
