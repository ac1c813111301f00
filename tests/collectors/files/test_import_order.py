"""What is stored depends on the files, and not on the order or grouping of their imports."""

from itertools import permutations

import pytest

from caraway.condor.ads.values import format_value
from caraway.errors import InputError
from caraway.model.machines.slots import state_ads
from caraway.model.records import Batch, Poll, PoolInfo, Sample
from tests.collectors.files.importing import importer_fixture  # noqa: F401

T = 1_790_000_000
SIMULATED = PoolInfo("sim:sawtooth:quantum-20", "simulated", "quantum 20")


def ads(*each):
    lines = ("".join(f"{k} = {format_value(v)}\n" for k, v in ad.items()) for ad in each)
    return "\n".join(lines) + "\n"


def schedd(time, name="ap", **more):
    return {"MyType": "Scheduler", "Name": name, "LastHeardFrom": time} | more


def slot(name, state, cpus, time=T):
    return {"MyType": "Machine", "Name": name, "State": state, "Cpus": cpus, "LastHeardFrom": time}


def life(started, reconfigured):
    time = T + reconfigured + 10
    return schedd(time, DaemonStartTime=T + started, DaemonLastReconfigTime=T + reconfigured)


def marks(importer, pool):
    events = importer.store.events(pool)
    return [(event.what, event.time - T) for event in events if event.what != "listed"]


def cores(importer):
    rows = importer.rows("slots", metrics=("Cpus",))
    return {(r["time"][14:19], r["name"]): int(r["Cpus"]) for r in rows if int(r["Cpus"])}


def test_restarts_are_the_same_in_any_order(importer):
    files = [ads(life(*each)) for each in [(0, 0), (100, 101), (100, 150), (200, 200)]]
    for number, order in enumerate(permutations(files)):
        for file in order:
            importer.add(file, pool=f"apart{number}")
        importer.add(*order, pool=f"together{number}")
        for pool in (f"apart{number}", f"together{number}"):
            assert marks(importer, pool) == [("restart", 100), ("reconfig", 150), ("restart", 200)]


def test_a_csv_of_samples_shows_its_restart_against_stored_ads(importer):
    importer.add(ads(life(200, 200)), ads(life(0, 0)))
    importer.add(f"time,pool,kind,name,DaemonStartTime\n{T + 110},p,schedd,ap,{T + 100}\n")
    assert marks(importer, "p") == [("restart", 100), ("restart", 200)]


def test_a_file_for_each_machine_makes_one_pool(importer):
    importer.add(ads(slot("slot1@a", "Claimed", 8)), ads(slot("slot1@b", "Unclaimed", 4)))
    assert cores(importer) == {("13:20", "Claimed"): 8, ("13:20", "Unclaimed"): 4}
    assert len(state_ads(importer.store.machines("p"))) == 2


def test_rounds_of_files_for_each_machine_are_told_apart(importer):
    """A shell lists a1, a2, b1, b2, and a machine's slots change between rounds."""
    importer.add(
        ads(slot("slot1_1@a", "Claimed", 8)),
        ads(slot("slot1_2@a", "Claimed", 2, T + 300)),
        ads(slot("slot1@b", "Claimed", 4, T + 5)),
        ads(slot("slot1@b", "Claimed", 4, T + 305)),
    )
    assert cores(importer) == {("13:25", "Claimed"): 12, ("18:25", "Claimed"): 6}


def test_machines_saved_hours_apart_are_not_added_up(importer):
    importer.add(ads(slot("slot1@a", "Claimed", 8)), ads(slot("slot1@b", "Claimed", 4, T + 7201)))
    assert cores(importer) == {("13:20", "Claimed"): 8, ("13:21", "Claimed"): 4}


def test_a_snapshot_lists_its_names_and_a_daemons_history_does_not(importer):
    importer.add(ads(schedd(T - 40, "ap1"), schedd(T, "ap2")))
    importer.add(ads(schedd(T + 60, "ap1"), schedd(T + 120, "ap1")))
    listed = [(each.name, each.time) for each in importer.store.events("p")]
    assert sorted(listed) == [("ap1", T), ("ap2", T)]


@pytest.mark.parametrize(
    "real", [ads(schedd(T + 5)), f"time,pool,kind,name,TotalIdleJobs\n{T},cm,schedd,ap,1\n"]
)
def test_a_sampled_simulated_pool_refuses_real_data(importer, real):
    sampled = Batch(SIMULATED, [Sample("schedd", "sim", T, {"A": 1})], polls=[Poll(T, True, 0)])
    importer.store.append([sampled])
    with pytest.raises(InputError, match="is a simulated pool and this data is not"):
        importer.add(real, pool=SIMULATED.name)
    assert importer.store.names(SIMULATED.name, "schedd") == ["sim"]
    assert importer.add(importer.export(pool=SIMULATED.name), pool=None).unchanged == 1
    assert importer.store.pools() == [SIMULATED]


def test_an_export_of_20_000_attributes_is_imported_again(importer):
    values = {f"Owner_user{number}_JobsRunning": number for number in range(20_000)}
    importer.store.append([Batch(PoolInfo("p", "live", "p"), [Sample("schedd", "ap", T, values)])])
    exported = importer.export()
    assert exported.count("Owner_") == 20_000
    importer.add(exported, pool="q")
    assert importer.export(pool="q") == exported.replace("Z,p,", "Z,q,")
