import pytest

from caraway.model.records import Batch, LatestAd
from caraway.model.snapshots import MachineSnapshot
from caraway.store import Store, StoreError, reading, schema
from caraway.store.opening import back_up
from caraway.store.schema.jobs import machine_snapshots
from tests.caraway.store.records import LIVE, T0, batch, behind_the_store, expected, read

BLOCKS, HEAD = range(T0, T0 + 4200), range(T0 + 4200, T0 + 4203)


@pytest.fixture
def store(store):
    store.append([batch(BLOCKS)])
    ads = [LatestAd("schedd", name, T0, {"Name": name}) for name in ("other", "submit")]
    store.append([batch(HEAD), Batch(LIVE, ads=ads, machines=[MachineSnapshot(T0, ())])])
    return store


def _flip_a_bit(location, column, *where):
    with behind_the_store(location) as connection:
        [row] = connection.execute(column.table.select().where(*where)).all()
        blob = bytearray(getattr(row, column.name))
        blob[len(blob) // 2] ^= 4
        connection.execute(column.table.update().where(*where).values({column: bytes(blob)}))


@pytest.mark.parametrize("start", [None, T0 + 4100, T0 + 4201])
def test_many_series_read_as_each_does_alone(store, location, monkeypatch, start):
    monkeypatch.setattr(reading, "SERIES_AT_A_TIME", 2)
    store.append([batch(BLOCKS[4000:], name="a"), batch(HEAD, name="b"), batch([T0], name="c")])
    store.append([batch(BLOCKS[-2:], name="a", values=lambda time: {"Real": 1, "New": 2})])
    _flip_a_bit(location, schema.head.c.data, schema.head.c.time == T0)
    names, where = ["a", "b", "c", "submit"], (["Real", "New", "Unknown"], start, HEAD[1])
    found = dict(store.read_each(LIVE.name, "schedd", [*names, "absent"], *where))
    assert sorted(found) == names
    for name, samples in found.items():
        assert samples.frame().equals(store.read(LIVE.name, "schedd", name, *where).frame())
    assert found["b"]["Real"].tolist()[-1] == HEAD[1] / 7


def test_a_damaged_chunk_is_named_once_and_the_rest_reads(store, location, caplog):
    chunks = schema.chunks.c
    _flip_a_bit(location, chunks.data, chunks.first_time == T0, chunks.attribute == 1)
    assert store.problems() == []
    without_real = [(time, {"Count": time - T0}) for time in BLOCKS[:4096]]
    for _ in range(2):
        assert read(store) == without_real + expected([*BLOCKS[4096:], *HEAD])
    problem = (
        "Damaged in the store and shown as a gap: Real of schedd submit in pool cm.example.org "
        "from 2026-01-01T00:00:00Z to 2026-01-01T01:08:15Z"
    )
    assert store.problems() == caplog.messages == [problem]


@pytest.mark.parametrize("column", [schema.blocks.c.times, schema.chunks.c.data])
def test_importing_the_samples_again_mends_the_damage(store, location, column):
    where = [column.table.c.first_time == T0]
    where += [schema.chunks.c.attribute == 0] if column.table is schema.chunks else []
    _flip_a_bit(location, column, *where)
    assert read(store, T0 + 4096) == expected([*BLOCKS[4096:], *HEAD])
    assert read(store, end=T0) != expected([T0])
    assert store.append([batch(BLOCKS)]).unchanged == 4200 - 4096
    assert read(store) == expected([*BLOCKS, *HEAD])
    assert len(store.problems()) == 1


def test_damage_stops_neither_sealing_nor_retention(store, location, monkeypatch):
    monkeypatch.setattr("caraway.store.store.SEAL_AT_ROWS", 1)
    _flip_a_bit(location, schema.head.c.data, schema.head.c.time == HEAD[1])
    _flip_a_bit(location, schema.blocks.c.times, schema.blocks.c.first_time == T0)
    store.seal()
    store.enforce_retention(LIVE.name, 1000, HEAD[-1])
    assert read(store) == [*expected([*BLOCKS[4096:], HEAD[0]]), (HEAD[1], {}), *expected(HEAD[2:])]
    assert store.problems()[0].endswith("submit in pool cm.example.org at 2026-01-01T01:10:01Z")


def test_damaged_ads_are_named_and_left_out(store, location):
    _flip_a_bit(location, schema.latest_ads.c.data, schema.latest_ads.c.name == "submit")
    _flip_a_bit(location, machine_snapshots.c.data)
    assert [ad.name for ad in store.latest_ads(LIVE.name, "schedd")] == ["other"]
    assert store.machines(LIVE.name) is None
    ad_problem, slots_problem = store.problems()
    assert "the latest ad of schedd submit" in ad_problem
    assert "a snapshot" in slots_problem


@pytest.mark.parametrize(
    ("good", "bad"), [(b"CREATE TABLE", b"CREATE \xd4ABLE"), (b'["Count"', b"['Count'")]
)
def test_damage_to_the_files_own_structure_is_one_line(tmp_path, good, bad):
    with Store.open(str(tmp_path)) as store:
        store.append([batch([T0])])
    file = tmp_path / "history.sqlite"
    file.write_bytes(file.read_bytes().replace(good, bad))
    with pytest.raises(StoreError, match="is damaged; restore"), Store.open(str(tmp_path)) as store:
        read(store)


def test_a_damaged_document_is_named_until_it_is_saved_again(store, location):
    store.put("thresholds", b"duty-cycle,schedd,0.9,0.98")
    _flip_a_bit(location, schema.documents.c.data)
    assert (store.get("thresholds"), store.get_all("thresh")) == (None, {})
    [problem] = store.problems()
    assert problem.endswith("the document thresholds")
    store.put("thresholds", b"new")
    assert store.get("thresholds") == b"new"


def test_a_backup_and_its_restore_both_tell_of_damage(store, location, tmp_path):
    assert back_up(store.location, tmp_path / "sound")[1] == []
    _flip_a_bit(location, schema.head.c.data, schema.head.c.time == HEAD[1])
    _flip_a_bit(location, schema.blocks.c.times, schema.blocks.c.first_time == T0)
    with Store.open(str(tmp_path / "restored")) as restored:
        for told in (
            back_up(store.location, tmp_path / "backup")[1],
            restored.restore(tmp_path / "backup"),
        ):
            assert [line.split(" has ")[1].split(",")[0] for line in told] == [
                "1 damaged record in caraway_head",
                "1 damaged record in caraway_blocks",
            ]
