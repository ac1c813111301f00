"""`caraway import` of a large file of ads, from the command's start to its end."""

import json
import random
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from benchmarks.result import Result
from benchmarks.support.measuring import CARAWAY, cost_of
from benchmarks.support.pool_ads import START, schedd_ad, slot_ad
from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.ads.long_form import write_long
from caraway.store import Store

MEGABYTES = 25
SCHEDDS = 10


class Form(NamedTuple):
    option: str
    write: Callable[[Ad], str]
    opening: str = ""
    between: str = ""
    closing: str = ""


def run(scale: float = 1) -> list[Result]:
    long = Form("-l", lambda ad: "".join(write_long([ad])))
    as_json = Form("-json", _json, "[\n", "\n,\n", "\n]\n")
    as_xml = Form("-xml", _xml, "<classads>\n", "", "</classads>\n")
    cases = [("schedd", long), ("slots", long), ("schedd", as_json), ("schedd", as_xml)]
    return [result for case in cases for result in _measure(*case, MEGABYTES * scale)]


def _measure(kind: str, form: Form, megabytes: float) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        path, data = Path(folder, "ads"), f"{folder}/data"
        written = _write(path, kind, form, int(megabytes * 10**6))
        cost = cost_of([*CARAWAY, "import", path, "--pool", "p", "--data", data])
        assert _ads_stored(data, kind) == written
    work = f"Import {megabytes:g} MB of {kind} ads ({form.option})"
    return [
        Result(work, cost.seconds, "s", 0.3 * megabytes),
        Result(f"{work}, memory", cost.peak_mib, "MiB", 500),
    ]


def _write(path: Path, kind: str, form: Form, size: int) -> int:
    chance = random.Random(0)
    with path.open("w") as file:
        size -= file.write(form.opening)
        for number in count():
            if kind == "slots":
                ad = slot_ad(number, START, chance)
            else:
                ad = schedd_ad(number % SCHEDDS, START + number, chance)
            size -= file.write(form.write(ad))
            if size <= 0:
                break
            size -= file.write(form.between)
        file.write(form.closing)
    return number + 1


def _ads_stored(data: str, kind: str) -> int:
    with Store.open(data, create=False) as store:
        frames = [store.read("p", kind, name, ["Slots"]).frame() for name in store.names("p", kind)]
    return sum(int(frame["Slots"].sum()) if kind == "slots" else len(frame) for frame in frames)


def _json(ad: Ad) -> str:
    return json.dumps(ad, indent=2, default=lambda expression: f"/Expr({expression.text})/")


def _xml(ad: Ad) -> str:
    lines = (f'    <a n="{name}">{_xml_value(value)}</a>\n' for name, value in ad.items())
    return f"<c>\n{''.join(lines)}</c>\n"


def _xml_value(value: Value) -> str:
    if value is None:
        return "<un/>"
    if isinstance(value, bool):
        return f'<b v="{"t" if value else "f"}"/>'
    if isinstance(value, Expression):
        return f"<e>{escape(value.text)}</e>"
    tag = {int: "i", float: "r", str: "s"}[type(value)]
    return f"<{tag}>{escape(str(value))}</{tag}>"
