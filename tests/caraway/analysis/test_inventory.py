import io

from caraway.analysis.machines import inventory
from caraway.condor.ads.long_form import write_long
from caraway.state import PoolState
from caraway.store import Store
from collectors.files.importer import import_files

SLOT = {"MyType": "Machine", "Name": "slot1@n1", "Machine": "n1", "State": "Unclaimed"}


def test_a_kept_inventory_gives_way_to_a_snapshot_of_the_same_second(tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "_LARGE", 1)
    with Store.open(str(tmp_path)) as store:
        for cores in (4, 8):
            text = "".join(write_long([SLOT | {"Cpus": cores, "MyCurrentTime": 1_800_000_000}]))
            import_files(store, [("slots", io.BytesIO(text.encode()))], "p", None)
            found = inventory.inventory_of(PoolState(store, "p"))
            assert [slot["Cpus"] for slot in found.slots] == [cores]
            assert inventory.inventory_of(PoolState(store, "p")) is found
