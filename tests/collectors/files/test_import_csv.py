import codecs
import csv
import io
import re
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.errors import InputError
from caraway.ingest.ad_fields import CLOCKS
from caraway.model.kinds import KINDS
from caraway.model.records import Batch, PoolInfo, Sample
from caraway.store import Store
from caraway.store.memory import MemoryHistory
from tests.collectors.files.importing import Importer, importer_fixture  # noqa: F401

RECORDINGS = Path(__file__).parents[2] / "recordings"
POLLED = {
    "schedd-*.csv": "schedd",
    "negotiator.csv": "negotiator",
    "submitters.csv": "submitter",
    "accounting.csv": "accounting",
}
NUMBER = re.compile(r"-?[0-9.]+(e[-+][0-9]+)?")
METRICS = ("DaemonCoreDutyCycle", "JobsSubmitted")
EXPORT = """\
time,pool,kind,name,DaemonCoreDutyCycle,JobsSubmitted
2026-12-25T17:16:21Z,p,schedd,ap,0.0003622775929498223,9417791875190
2026-12-25T17:16:26Z,p,schedd,'=ap,0.25,
2026-12-25T17:16:31Z,p,schedd,ap,,9417791875195
"""
POLLS = """\
time,Name,LastHeardFrom,DaemonCoreDutyCycle,JobsSubmitted
1798218981.5,ap,2026-12-25T17:16:21Z,0.0003622775929498223,9417791875190
1798218986.5,ap,2026-12-25T17:16:21Z,0.0003622775929498223,9417791875190
1798218986.5,=ap,,0.25,
1798218992.5,ap,2026-12-25T17:16:31Z,undefined,9417791875195
"""


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        pytest.param(path, kind, id=f"{path.parent.name}/{path.name}")
        for pattern, kind in POLLED.items()
        for path in sorted(RECORDINGS.glob(f"*/{pattern}"))
        if set(CLOCKS) & set(path.read_text().split("\n", 1)[0].split(","))
    ],
)
def test_a_recording_gives_one_sample_per_ad_with_its_numbers(importer, path, kind):
    ads = {}
    for row in csv.DictReader(io.StringIO(path.read_text())):
        time = next(int(row[clock]) for clock in CLOCKS if row.get(clock))
        ads[row["Name"], time] = row
    importer.add(path)
    stored = {
        (name, int(time.timestamp())): values
        for name in importer.store.names("p", kind)
        for time, values in stored_rows(importer.store, kind, name).items()
    }
    assert stored.keys() == ads.keys()
    for key, row in ads.items():
        numbers = {name: float(cell) for name, cell in row.items() if NUMBER.fullmatch(cell)}
        del numbers["time"]
        assert numbers.items() <= stored[key].items()


def stored_rows(store, kind, name):
    return store.read("p", kind, name, store.attributes("p", kind)).frame().to_dict("index")


@pytest.mark.parametrize("name", ["schedd-direct.csv", "schedd-collector.csv"])
def test_a_recorded_restart_is_marked_once(importer, name):
    path = RECORDINGS / "schedd-restart" / name
    importer.add(path)
    started = max(
        int(row["DaemonStartTime"]) for row in csv.DictReader(io.StringIO(path.read_text()))
    )
    assert [(each.what, each.time) for each in importer.store.events("p")] == [("restart", started)]


def test_recorded_cycles_have_the_periods_between_their_ends(importer):
    importer.add(RECORDINGS / "cycle-delay" / "negotiator.csv")
    ends = map(int, importer.column("End", "cycle"))
    between = [str(later - earlier) for earlier, later in pairwise(ends)]
    assert importer.column("Period", "cycle") == ["", *between]
    assert set(between) == {"20", "21"}


def test_an_export_comes_back_with_its_rates_and_its_restart(importer, tmp_path):
    importer.add(RECORDINGS / "schedd-restart" / "schedd-collector.csv")
    with Store.open(str(tmp_path / "second")) as store:
        second = Importer(store)
        second.add(importer.export(), pool=None)
        assert second.export() == importer.export()
        assert store.events("p") == importer.store.events("p")
        assert [latest.name for latest in store.latest_ads("p", "schedd")] == store.names(
            "p", "schedd"
        )


def test_an_export_of_rates_alone_comes_back(importer):
    importer.add(RECORDINGS / "quantum-20" / "schedd-collector.csv")
    rates = importer.export(metrics=("JobSubmissionRate",))
    importer.add(rates, pool="q")
    assert importer.export(pool="q", metrics=("JobSubmissionRate",)) == rates.replace(",p,", ",q,")


def test_importing_part_of_an_export_over_its_source_erases_nothing(importer):
    importer.add(RECORDINGS / "quantum-20" / "schedd.ad")
    before = importer.everything()
    assert importer.add(importer.export(metrics=("JobsSubmitted",)), pool=None).stored == 0
    assert importer.everything() == before


names = st.one_of(
    st.sampled_from(["NA", "null", "=1+1", "'=a", "-", "@a", "#1", "007", "1,5", 'a;"b"', "name"]),
    st.text(st.characters(categories=("L", "N", "P", "S")), min_size=1, max_size=8),
)
numbers = st.one_of(
    st.integers(-(2**53), 2**53).map(float),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from([1.234, 12.345, 0.001, 1e-05, 45000.5]),
)
readings = st.dictionaries(st.sampled_from(["JobsSubmitted", "Period", "Site_x"]), numbers)
series = st.dictionaries(st.integers(10**9, 10**9 + 130), readings, min_size=1, max_size=5)


@settings(max_examples=40)
@given(names, st.sampled_from(list(KINDS)), st.dictionaries(names, series, min_size=1, max_size=3))
def test_export_then_import_is_identity(pool, kind, daemons):
    samples = [
        Sample(kind, name, time, values)
        for name, by_time in daemons.items()
        for time, values in by_time.items()
    ]
    history = MemoryHistory()
    history.append([Batch(PoolInfo(pool, "imported", pool), samples)])
    exported = Importer(history).export(kind, pool)
    with tempfile.TemporaryDirectory() as folder, Store.open(folder) as store:
        Importer(store).add(exported, pool=None)
        assert Importer(store).export(kind, pool) == exported
        assert exported.count("\n") == len(samples) + 1


def each_row(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def dates(spelling):
    return lambda text: re.sub(r"2026-12-25T17:16:(\d\d)Z", spelling, text)


SAVED = {
    "clean": str,
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "lower case": header(str.lower),
    "upper case": lambda text: header(str.upper)(text).replace("schedd", "Schedd"),
    "header in words": header(lambda line: line.replace("JobsSubmitted", "Jobs submitted")),
    "stray spaces": lambda text: text.replace(",", " , "),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "all quoted": each_row(lambda line: '"' + line.replace(",", '","') + '"'),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,,,\n\n"),
    "title": lambda text: "Schedds on Monday,,,\nTime,noon,,\n\n" + text,
    "reordered": each_row(lambda line: ",".join(reversed(line.split(",")))),
    "extra columns": lambda text: each_row(lambda line: line + ",see log,")(text).replace(
        "see log", "Notes", 1
    ),
    "two files joined": lambda text: text + text,
    "thousands": lambda text: text.replace("9417791875190", '"9,417,791,875,190"'),
    "apostrophe dropped": lambda text: text.replace("'", ""),
    "space in dates": dates(r"2026-12-25 17:16:\1"),
    "zoned dates": dates(r"2026-12-25T18:16:\1+01:00"),
    "american dates": dates(r"12/25/2026 5:16:\1 PM"),
    "german dates": dates(r"25.12.2026 17:16:\1"),
    "epoch milliseconds": dates(lambda match: f"{1798218960 + int(match[1])}000"),
    "epoch seconds": dates(lambda match: str(1798218960 + int(match[1]))),
}


@pytest.mark.parametrize("text", [EXPORT, POLLS], ids=["export", "polls"])
@pytest.mark.parametrize("saved", SAVED)
def test_a_file_that_went_through_a_spreadsheet_gives_the_same_samples(importer, text, saved):
    importer.add(SAVED[saved](text))
    assert importer.export(metrics=METRICS) == EXPORT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dates(r"03/04/2026 17:16:\1")(EXPORT), r"f1:2: .*ambiguous.*2026-04-03"),
        (dates("12/25/2026 17:16")(EXPORT), r"f1:4: .*lost its seconds.*hh:mm:ss"),
        (dates("46381.7197")(EXPORT), r"f1:2: .*day number"),
        (dates("1.79822E+09")(POLLS), r"f1:2: .*rounded"),
        (dates("")(EXPORT), r"f1:2: time"),
        (EXPORT.replace("0.25", "high"), r"f1:3: DaemonCoreDutyCycle is 'high'"),
        (POLLS.replace("0.25", "high"), r"f1:4: DaemonCoreDutyCycle is 'high'"),
        (EXPORT.replace("0.25", "1e999"), r"f1:3: .*'1e999'"),
        (EXPORT.replace("schedd", "job"), r"f1:2: kind is 'job'; expected one of schedd"),
        (EXPORT.replace("kind", "sort"), r"f1: no column 'kind'"),
        (EXPORT.replace(",ap,", ",,"), r"f1:2: '' is not a name"),
        (EXPORT.replace("Z,p,", "Z,q,", 1), r"f1:3: one pool name would merge q and p"),
        (EXPORT[: EXPORT.index("Z,p,schedd,'") + 5], r"f1:3: kind is 's'"),
        (EXPORT.partition("\n")[0], r"f1: nothing to store"),
        (EXPORT.replace("ap", "é").encode("latin-1"), r"f1: not UTF-8"),
        ("time,idle\n1798218981,200\n", r"f1: no column 'Name'"),
        ("Name,JobsSubmitted\nap,1\n", r"f1:2: .*when it was saved"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(importer, text, message):
    with pytest.raises(InputError, match=message):
        importer.add(text)
    assert importer.store.pools() == []


def test_a_column_of_remarks_is_reported_as_skipped(importer):
    assert importer.add(SAVED["extra columns"](EXPORT)).skipped == [
        "f1: skipped the text column Notes"
    ]


def test_polled_ads_need_a_pool(importer):
    with pytest.raises(InputError, match=r"f1: .*names no pool"):
        importer.add(POLLS, pool=None)


@pytest.mark.parametrize("renamed", [None, "mine"])
def test_simulated_samples_stay_labelled_simulated(importer, renamed):
    importer.add(EXPORT.replace(",p,", ",sim:sawtooth:quantum-20,"), pool=renamed)
    (pool,) = importer.store.pools()
    assert (pool.name, pool.origin) == (renamed or "sim:sawtooth:quantum-20", "simulated")


def test_simulated_samples_cannot_join_a_real_pool(importer):
    importer.add(EXPORT)
    with pytest.raises(InputError, match="simulated and p is not"):
        importer.add(EXPORT.replace(",p,", ",sim:sawtooth:quantum-20,"))


def test_damaged_tables_import_or_give_our_own_error(importer):
    pieces = st.sampled_from([b"", b",", b'"', b"\n", b"\0", b"-", b"e9", b"9" * 30, b"\xff", b"="])
    edits = st.lists(st.tuples(st.integers(0, 300), st.integers(0, 9), pieces), max_size=3)

    @settings(max_examples=200)
    @given(st.sampled_from([EXPORT, POLLS]), edits)
    def check(text, edits):
        data = bytearray(text.encode())
        for at, length, patch in edits:
            data[at : at + length] = patch
        try:
            message = importer.add(bytes(data)).summary().splitlines()[0]
        except InputError as error:
            message = str(error)
        assert re.fullmatch(r"(Stored |f1:).*", message)

    check()


def test_a_negotiators_exported_samples_bring_its_cycles(importer, recordings):
    importer.add(recordings / "cycle-delay" / "negotiator.csv")
    importer.add(importer.export("negotiator"), pool="again")
    cycles = importer.column("Matches", "cycle")
    assert importer.column("Matches", "cycle", pool="again") == cycles != []
