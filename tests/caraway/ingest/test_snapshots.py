"""Slot ads to classes of machines, and job ads to groups of like jobs."""

from caraway.condor.ads.ad import Expression
from caraway.ingest.machines import SnapshotPace, snapshot_of
from caraway.ingest.queue_groups import QueueGrouper, grouping_attributes
from caraway.model.machines.limits import caps_of
from caraway.model.machines.slots import all_slots, parent_slots
from tests.caraway.why.pools import T, job, partitionable, static


def test_like_machines_are_described_once_and_read_back_whole():
    used = {"MemoryUsage": Expression("ResidentSetSize / 1024"), "ResidentSetSize": 2048}
    ads = [
        *partitionable("a", jobs=[used], Rack="r1", HasMoss=True),
        *partitionable("b", Rack="r2", HasMoss=True),
        *partitionable("c", 64, Rack="r2", HasMoss=True),
    ]
    snapshot = snapshot_of(T, ads)
    assert [len(parent_slots(each)) for each in snapshot.classes] == [2, 1]
    assert not any("HasMoss" in slot for each in snapshot.classes for slot in each.slots)
    slots = {slot["Name"]: slot for slot in all_slots(snapshot)}
    assert [(slot["Rack"], slot["HasMoss"]) for slot in slots.values()] == [
        (ad["Rack"], True) for ad in ads
    ]
    assert (slots["slot1_1@a"]["MemoryUsage"], slots["slot1_1@a"]["RemoteUser"]) == (2, "zed@x")


def test_no_secret_of_a_slot_is_kept_even_if_its_policy_names_it():
    secrets = dict.fromkeys(("ClaimId", "PublicClaimId", "Capability", "SitePassword"), "hush")
    ad = static("n", user="ann", Start=Expression("SitePassword == TARGET.Word"), **secrets)
    ad |= {"ChildClaimIds": Expression('{ "hush" }'), "Environment": "A=hush"}
    assert "hush" not in repr(snapshot_of(T, [ad]))


def test_machines_are_stored_on_a_change_or_seldom_and_a_large_pool_more_seldom():
    pace, before, after = SnapshotPace(), [static("n")], [static("n", user="ann")]
    pace.note_taken(T, before)
    assert [pace.is_due(T + ago, after) for ago in (15, 30, -1)] == [False, True, True]
    assert [pace.is_due(T + ago, before) for ago in (299, 300)] == [False, True]
    pace.note_taken(T, before * 45_000)
    assert [pace.is_due(T + ago, after) for ago in (899, 900)] == [False, True]


def test_a_cap_is_the_limits_own_or_its_familys():
    knobs = {"MATLAB_LIMIT": "2 * 3", "CONCURRENCY_LIMIT_DEFAULT_DB": "3"}
    assert caps_of(["matlab", "db.main", "sas"], knobs.get) == {"matlab": 6, "db.main": 3}


def test_jobs_group_by_what_matching_reads_and_not_by_their_commands():
    grouper = QueueGrouper()
    significant = {"AutoClusterAttrs": "Requirements", "RequestDisk": Expression("DiskUsage")}
    for name, disk in ("1.0", 5), ("2.0", 5), ("3.0", 9):
        grouper.add_job(job(name, Args=f"hush{name}", Note=name, DiskUsage=disk, **significant))
    snapshot = grouper.snapshot("ap", T)
    assert [group.jobs for group in snapshot.groups] == [("1.0", "2.0"), ("3.0",)]
    assert {"args", "note"} <= set(snapshot.groups[0].omitted)
    assert "hush" not in repr(snapshot)


def test_the_groups_of_a_query_join_where_only_the_last_refusal_parts_them():
    shared = {"User": "ann@x", "JobStatus": 1, "RequestCpus": 1}
    refused = {"LastRejMatchReason": "no match found", "LastRejMatchTime": T}
    grouper = QueueGrouper()
    grouper.add_group(shared | refused | {"Id": 1, "JobCount": 1, "JobIds": "7.0"})
    grouper.add_group(shared | {"Id": 2, "JobCount": 3, "JobIds": "7.1 ... 7.3"})
    grouper.add_group(shared | {"Id": 3, "JobCount": 5, "JobIds": "8.0 ... 9.1"})
    [group] = grouper.snapshot("ap", T).groups
    assert (group.size, group.rejection) == (9, "no match found")
    assert group.jobs == ("7.0", "7.1", "7.2", "7.3", "8.0", "9.1")


def test_a_schedd_is_asked_to_group_by_what_the_machines_policies_read():
    policy = {"Start": Expression("Extra && ProjectName =!= undefined"), "Rank": 0}
    slot = static("n", Extra=Expression('TARGET.Site == "a" && TARGET.HoldReason == ""'), **policy)
    names = grouping_attributes(snapshot_of(T, [slot]))
    assert {"ProjectName", "Site", "Requirements"} <= set(names)
    assert not {"Extra", "HoldReason"} & set(names)
