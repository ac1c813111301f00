"""Judging like slots as one gives the counts that judging every pair does."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.reader import read_ads
from caraway.condor.classad import ClassAd, examine
from caraway.ingest.machines import snapshot_of
from caraway.why.matching.fit import Fitter
from caraway.why.matching.matcher import Matcher, WaitingJob
from caraway.why.matching.slot_table import SlotTable
from tests.matching import matches

CLAUSES = (
    "HAS_SINGULARITY",
    'OSGVO_OS_STRING == "rhel 9"',
    "TARGET.KFlops > 1500000",
    "1500000 > KFlops",
    "TARGET.CVMFS_oasis_opensciencegrid_org_REVISION >= MY.Revision",
    'TARGET.GLIDEIN_Site != "CHTC"',
    "TARGET.Machine != MY.LastMachine",
    "has_avx2 =?= true || Mips > 30000",
    "GLIDEIN_ToDie - time() > Hours * 3600",
    'eval("HAS_R")',
)
SIZES = "TARGET.Memory >= RequestMemory && TARGET.Disk >= RequestDisk"


def random_job(chance, slots):
    ad = {
        "Requirements": Expression(
            " && ".join([*(f"({c})" for c in chance.sample(CLAUSES, 2)), SIZES])
        ),
        "RequestCpus": chance.choice([1, 1, 2]),
        "RequestMemory": chance.choice([100, 2000, Expression("Hours * 100")]),
        "RequestDisk": chance.choice([1000, 8_000_000]),
        "Hours": chance.choice([1, 10, 30]),
        "Revision": chance.choice([0, 10**9]),
        "LastMachine": chance.choice(slots)["Machine"].upper(),
    }
    optional = {
        "ProjectName": "tides",
        "JobDurationCategory": "Long",
        "SingularityImage": "/cvmfs/image",
        "DESIRED_Sites": ",".join(slot["GLIDEIN_Site"] for slot in chance.sample(slots, 30)),
        "RequestGPUs": 1,
    }
    odds = {"ProjectName": 0.9, "RequestGPUs": 0.1}
    return ad | {k: v for k, v in optional.items() if chance.random() < odds.get(k, 0.3)}


@pytest.fixture
def slots(site_files):
    with (site_files / "ads" / "ospool-2026-slots-start-gpus.ads").open("rb") as file:
        return [ad for ad, _ in read_ads("f", file)]


def test_real_policies_let_in_the_same_jobs_either_way(slots):
    """Every slot is made static and free, so that each ad is matched just as it stands."""
    now = max(ad["LastHeardFrom"] for ad in slots)
    made_free = {"SlotType": "Static", "State": "Unclaimed", "Activity": "Idle"}
    own = ("ProjectName", "DynamicSlot", "PartitionableSlot")
    slots = [{k: v for k, v in ad.items() if k not in own} | made_free for ad in slots]
    fitter = Fitter(SlotTable.free_now(snapshot_of(now, slots)), now, ())
    whole = list(map(ClassAd, slots))
    chance, counts = random.Random(0), []
    for _ in range(40):
        job = random_job(chance, slots)
        counts.append(sum(matches(job, slot, now) for slot in whole))
        assert fitter.fit(WaitingJob(job)).whole.sure.bit_count() == counts[-1], job
    assert len(set(counts)) > 10


def test_a_machine_whose_partitionable_slot_was_not_saved_counts_once_and_whole(slots):
    table = SlotTable.when_empty(snapshot_of(0, slots))
    startds = {ad["Name"].partition("@")[2] for ad in slots}
    assert table.size == len(startds)
    assert table.numbers("cpus").max() == max(ad["TotalCpus"] for ad in slots)


VALUES = st.sampled_from(
    [0, 1, 2, 2.0, 2.5, 7, 2**60, 2**60 + 1, True, None, "a", "A", "b", "c", "2"]
)
TESTS = st.builds(
    "{} {} {}".format,
    st.sampled_from(["X", "X", "X", "Y", "X + 1"]),
    st.sampled_from(["==", "!=", "=?=", "=!=", "<", ">="]),
    st.sampled_from(["Wanted", "Wanted + 1", "Y", "2", "2.0", '"b"', "undefined"]),
) | st.sampled_from(["member(X, {1, Wanted})", 'stringListIMember(X, "a, c")', "Wanted > X"])


@settings(max_examples=300)
@given(st.lists(TESTS, min_size=3, max_size=3), VALUES, st.booleans())
def test_a_clause_passes_the_same_slots_as_when_each_is_tried(tests, wanted, of_slot):
    values = [0, 1, 2, 2.5, 3.0, 4, 7, 9, 2**60, 2**60 + 1, None, "a", "A", "b", "c", "d", "2"]
    ads = [{"X": x, "Y": y} for x in values for y in (2, 7)]
    table = SlotTable([({}, ads)])
    clause, job = "({}) ? {} : {}".format(*tests), {"Wanted": wanted}
    rows = Matcher(table, 0).passing(clause, WaitingJob(job), of_slot).sure
    each = [examine(clause, *((ad, job) if of_slot else (job, ad))).holds for ad in ads]
    assert list(table.flags(rows)) == each


@pytest.mark.parametrize(
    "clause",
    [
        'TARGET.Project != "a"',
        'Project =?= "A" || "b" == Project',
        'stringListMember(TARGET.Project, "a, c")',
        'Project > "b"',
        'Project == "a" || size(Project) == 2',
        'Project == "a" || Project == Site',
        'Project == "a" || Own',
    ],
)
def test_jobs_share_a_result_only_where_a_clause_cannot_tell_them_apart(clause):
    ads = [{"Site": site, "Own": Expression("TARGET.Project == Site")} for site in ("d", "e")]
    matcher = Matcher(table := SlotTable([({}, ads)]), 0)
    for project in ("ab", "z", "d", "e", "A", "a", "b", "c", "", "a, c", 1, None):
        job = {"Project": project}
        rows = matcher.passing(clause, WaitingJob(job), of_slot=True).sure
        assert list(table.flags(rows)) == [examine(clause, ad, job).holds for ad in ads], project


@pytest.mark.parametrize("other", [{"GPUs": 512}, {"GPUs": Expression("1000 + 24")}, {}])
def test_a_request_fits_the_slots_that_have_so_much(other):
    ads = [*({"GPUs": count} for count in (0, 1024, 1024.5, 4096)), other]
    fitter = Fitter(SlotTable([({}, ads)]), 0, ())
    for asked in (1, 512, 513, 1000, 1024, 1024.25, 1025, 4096, 4097, Expression("2 * 512")):
        job = {"RequestGPUs": asked}
        rows = fitter.fit(WaitingJob(job)).large_enough.sure
        each = [examine("TARGET.GPUs >= RequestGPUs", job, ad).holds for ad in ads]
        assert list(fitter.table.flags(rows)) == each, asked
