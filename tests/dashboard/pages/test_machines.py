"""The tables of Slots that come from snapshots of the machines, and a machine's own page."""

import pytest

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.reader import read_ads
from caraway.ingest.machines import snapshot_of
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, PoolInfo
from tests.caraway.why.pools import SavedPool, T, job, partitionable


@pytest.fixture
def mixed(site, load, recordings):
    for name in ("status-any.ads", "queue.ads", "history"):
        load("p", recordings / "mixed-queue" / name)
    return site


def test_a_limit_is_shown_as_reached_without_a_cap(mixed):
    [row] = mixed.open("/slots").card("Concurrency limits").rows
    shown = row["name"], row["used"], row["cap"], row["state"], row["waiting"]
    assert shown == ("matlab", 1, None, "Reached", 2)


def test_a_machines_row_leads_to_its_slots_jobs_and_policy(mixed):
    [row] = mixed.open("/slots").card("Machines").rows
    page = mixed.open(row["href"])
    assert [page.tiles[name] for name in ("Cores", "Claimed cores", "GPUs")] == ["8", "2", "2"]
    assert [(each["job"], each["submitter"]) for each in page.card("Slots").rows] == [
        ("", ""),
        ("18.0", "chem.frank@example.org"),
        ("17.0", "erin@example.org"),
    ]
    outcomes = {each["job"]: each["outcome"] for each in page.card("Jobs that ended here").rows}
    assert (outcomes["5.0"], outcomes["2.0"]) == ("exit 1", "removed")
    assert 'START = TARGET.AcctGroupUser =!= "mallory"' in page.text
    assert "No slots of gone are known" in mixed.open("/slots/machine?machine=gone").text


def test_slots_group_by_a_sites_attribute_in_any_spelling_and_gpus_by_model(site, store):
    busy = {"GPUs": 2, "GPUsAverageUsage": 1.5, "JobStart": T - 9000}
    ads = [
        *partitionable("a", 8, jobs=[busy], Rack="r1", GPUs=2, GPUs_DeviceName="Big"),
        *partitionable("b", 4, RACK="r1"),
        *partitionable("c", 2),
    ]
    SavedPool(store).add(ads)
    page = site.open("/slots?attribute=rack")
    rows = page.card("Slots by Rack").rows
    assert [(r["value"], r["machines"], r["cpus"], r["claimed_cpus"]) for r in rows] == [
        ("r1", 2, 12, 1),
        ("(not set)", 1, 2, 0),
    ]
    [gpus] = page.card("GPUs").rows
    assert [gpus[key] for key in ("model", "total", "claimed", "busy")] == ["Big", 4, 2, 1.5]


def test_a_real_pools_unused_memory_is_shown_by_submitter(site, load, site_files):
    path = site_files / "ads" / "ospool-2026-slots-start-gpus.ads"
    load("p", path)
    with path.open("rb") as file:
        ads = [ad for ad, _ in read_ads("f", file) if "MemoryUsage" in ad]
    page = site.open("/slots")
    worst = page.card("Claimed against used").rows[0]
    own = [ad for ad in ads if ad["RemoteUser"] == worst["submitter"]]
    unused = sum(ad["Memory"] - (ad["ResidentSetSize"] + 1023) // 1024 for ad in own)
    assert worst["unused_memory"] == pytest.approx(unused / 1024)
    assert "Jobs use 25% of" in page.text


@pytest.mark.parametrize("later", [0, 600])
def test_the_tiles_the_list_and_the_samples_count_the_same_machines(site, store, later):
    healthy = Expression('NODE_IS_HEALTHY && TARGET.Owner =!= "eve"')
    ads = [
        *partitionable("a", 8, jobs=[{}], Start=healthy, NODE_IS_HEALTHY=True),
        *partitionable("b", 4, Start=healthy, NODE_IS_HEALTHY=False),
    ]
    info = PoolInfo("p", "imported", "p")
    batch, normaliser = Batch(info), Normaliser(info)
    normaliser.add_machines(batch, snapshot_of(T, ads))
    normaliser.add(batch, ads, T + later)
    store.append([batch])
    page = site.open("/slots")
    rows = page.card("Machines").rows
    assert [(row["state"], row["free_cpus"]) for row in rows] == [
        ("Claimed, Unclaimed", 7),
        ("Unusable", 0),
    ]
    tiles = [page.tiles[name] for name in ("Machines", "Cores", "Free cores", "Unusable cores")]
    assert tiles == ["2", "12", "7", "4"]
    assert "The totals are of" not in page.text


def test_totals_that_are_newer_than_the_machines_and_differ_have_their_own_time(site, store):
    info = PoolInfo("p", "imported", "p")
    batch, normaliser = Batch(info), Normaliser(info)
    normaliser.add_machines(batch, snapshot_of(T, partitionable("a", 8, jobs=[{}])))
    normaliser.add(batch, partitionable("a", 8, jobs=[{}] * 3), T + 60)
    store.append([batch])
    page = site.open("/slots")
    assert page.tiles["Claimed cores"] == "3"
    assert "The totals are of" in page.text
    assert "with 1 core claimed" in page.text


class TestMapAndSearch:
    @pytest.fixture
    def site(self, site, store):
        def machines(time):
            stamp = {"LastHeardFrom": time}
            ads = [
                *partitionable("full", 2, jobs=[{"Cpus": 2}]),
                *partitionable("half", 2, jobs=[{}]),
                *partitionable("idle"),
                *partitionable("idle", Name="slot2@idle", Start=False),
                *partitionable("resting", State="Drained", DrainReason="new kernel"),
                *(partitionable("lost") if time < T else ()),
            ]
            return [ad | stamp for ad in ads]

        ran = {"JobStatus": 4, "JobStartDate": T - 60, "CompletionDate": T - 50}
        ran |= {"RemoteWallClockTime": 10, "LastRemoteHost": "slot1@idle", "QDate": T - 99}
        jobs = [job(f"1.{n}", ExitCode=int(n > 0), **ran) for n in range(4)]
        SavedPool(store).add(machines(T - 600)).add(machines(T), jobs)
        return site

    def colours(self, page):
        [cells] = page.card("Map of the pool").props("MachineCells")
        return {name: cells["colours"][place] for name, place, _ in cells["cells"]}

    def test_the_page_opens_with_who_takes_no_jobs(self, site):
        page = site.open("/slots")
        assert "2 of 5 machines take no jobs: 1 drained, 1 gone" in page.text
        lost, resting = page.card("Machines that take no jobs").rows
        assert (lost["state"], resting["reason"]) == ("Gone", "new kernel")
        assert len(set(self.colours(page).values())) == 5
        assert "lost has been gone since" in site.open(lost["href"]).text
        assert "UTC: new kernel." in site.open(resting["href"]).text

    def test_failures_have_a_column_and_a_colour(self, site):
        page = site.open("/slots?colour=failures")
        rows = {row["machine"]: (row["jobs"], row["failed"]) for row in page.card("Machines").rows}
        assert (rows["idle"], rows["full"]) == ((4, 3), (0, 0))
        assert "Half or more failed (1) No jobs (4)" in page.card("Map of the pool").text

    @pytest.mark.parametrize(("typed", "names"), [("LF", 1), (" drained ", 1), ("zz", 0)])
    def test_a_search_narrows_the_map_by_name_or_state(self, site, typed, names):
        page = site.open(site.submit("/slots", "find", find=typed))
        if names:
            assert len(self.colours(page)) == names
        else:
            assert "No machine has that" in page.text


def test_a_machine_with_two_gpu_models_has_a_row_for_each(site, store):
    models = {
        f"GPUs_GPU_{id}": Expression(f'[ Id = "GPU-{id}"; DeviceName = "{name}" ]')
        for id, name in (("a", "Small"), ("b", "Big"), ("c", "Big"))
    }
    ads = partitionable("n", jobs=[{"GPUs": 1, "AssignedGPUs": "GPU-b"}], GPUs=2, **models)
    ads[0] |= {"AvailableGPUs": Expression("{ GPUs_GPU_a,GPUs_GPU_c }")}
    SavedPool(store).add(ads)
    rows = site.open("/slots").card("GPUs").rows
    assert [(r["model"], r["total"], r["claimed"]) for r in rows] == [
        ("Big", 2, 1),
        ("Small", 1, 0),
    ]


def test_a_full_slot_whose_children_were_not_saved_keeps_its_cores(site, store):
    SavedPool(store).add(partitionable("n", 8, jobs=[{"Cpus": 8}])[:1])
    page = site.open("/slots")
    [row] = page.card("Machines").rows
    assert (
        row["cpus"],
        row["claimed_cpus"],
        page.tiles["More claimed cores, in slots not saved"],
    ) == (
        8,
        8,
        "8",
    )


def test_the_memory_that_is_measured_is_told_from_all_that_is_claimed(site, store):
    jobs = [{"Memory": 4096, "MemoryUsage": 1024}, {"Memory": 2048}]
    SavedPool(store).add(partitionable("n", jobs=jobs))
    said = "Jobs use 25% of the 4 GiB whose use they report, out of the 6 GiB that they claim"
    assert said in site.open("/slots").text


def test_the_map_and_the_list_agree_on_a_machine_that_runs_backfill(site, store):
    [parent] = partitionable("a", 8)
    job = {"Name": "slot2_1@a", "SlotType": "Dynamic", "State": "Claimed", "BackfillSlot": True}
    SavedPool(store).add([parent, parent | job])
    page = site.open("/slots")
    assert page.card("Machines").rows[0]["state"] == "Backfill"
    assert "Backfill (1)" in page.card("Map of the pool").text
