import pytest

from caraway.errors import InputError
from caraway.model.machines.limits import limits_in_use
from tests.caraway.twin.pools import START, STATIC, held, make_pool, rows
from tests.matching import matches

FOUR = "once count=4 runtime=1h submitter=ann"
TWO_TYPES = """
    SLOT_TYPE_1 = cpus=2
    NUM_SLOTS_TYPE_1 = 1
    SLOT_TYPE_1_PARTITIONABLE = true
    SLOT_TYPE_2 = cpus=2
    NUM_SLOTS_TYPE_2 = 1
    SLOT_TYPE_2_PARTITIONABLE = true
"""


def run(config, jobs, until=200):
    pool = make_pool(config, jobs)
    pool.advance(until)
    return pool


def hosts(pool):
    return [ad["RemoteHost"].split(".")[0] for ad in pool.queued_job_ads() if "RemoteHost" in ad]


@pytest.mark.parametrize(
    ("config", "running"),
    [
        ("Healthy = True\nSTARTD_ATTRS = $(STARTD_ATTRS) Healthy\nSTART = Healthy =?= True", 4),
        ("START = TARGET.JobUniverse == 5", 4),
        ('START = TARGET.Owner == "ann"', 4),
        ('START = TARGET.Owner == "bob"', 0),
        (STATIC + "START = SlotID > 1 || TARGET.IsShort =?= true", 3),
        (STATIC + "STARTD_ATTRS = Ok\nOk = false\nSLOT3_Ok = true\nSTART = Ok", 1),
        (TWO_TYPES + "SLOT_TYPE_2_START = TARGET.RequestGPUs > 0", 2),
        ('SIM_MACHINES = 3\nNUM_CPUS = 1\nSTART = Machine != "node2.sim.example.org"', 2),
        ("START = TotalLoadAvg < 2", 2),
        ("START = PartitionableSlot", 0),  # the dynamic slot refuses the claim
        (STATIC + "NEGOTIATOR_SLOT_CONSTRAINT = SlotID != 2", 3),
        ('NEGOTIATOR_SUBMITTER_CONSTRAINT = !regexp("^ann@", Name)', 0),
    ],
)
def test_start_and_constraints_see_whole_ads(config, running):
    assert len(hosts(run(config, FOUR))) == running


def test_a_verdict_that_depends_on_the_clock_expires():
    pool = run("START = ClockMin >= 30", FOUR, until=1790)
    assert (hosts(pool), pool.notes) == ([], [])
    pool.advance(1870)
    assert len(hosts(pool)) == 4


def test_start_sees_how_long_a_job_has_waited():
    pool = run("START = time() - TARGET.QDate > 300", f"{FOUR} count=1; {FOUR} start=200", 400)
    assert len(hosts(pool)) == 1


def test_the_note_names_the_clause_and_how_to_supply_its_attribute():
    (note,) = run("START = Cpus > 0 && (NodeHealthy && TARGET.JobUniverse == 5)", FOUR).notes
    assert "NodeHealthy in START is undefined" in note
    assert "STARTD_ATTRS = $(STARTD_ATTRS) NodeHealthy" in note


def test_the_note_names_a_false_clause_of_the_requirements():
    (note,) = run("", f"""{FOUR} +Requirements='Memory > 1 && OpSys == "WINDOWS"'""").notes
    assert note.endswith('OpSys == "WINDOWS" in their Requirements is false')


@pytest.mark.parametrize(
    ("config", "rank", "host"),
    [
        ("", "TARGET.SlotID", "slot4@node1"),
        ("NEGOTIATOR_POST_JOB_RANK = SlotID == 3", "0", "slot3@node1"),
        ("NEGOTIATOR_POST_JOB_RANK = SlotID == 3", "TARGET.SlotID==2", "slot2@node1"),
        ("NEGOTIATOR_PRE_JOB_RANK = SlotID == 3", "TARGET.SlotID==2", "slot3@node1"),
        ('RANK = (SlotID == 4) * (TARGET.Owner == "ann")', "TARGET.SlotID==2", "slot4@node1"),
    ],
)
def test_ranks_choose_the_slot_in_their_order(config, rank, host):
    assert hosts(run(STATIC + config, f"{FOUR} count=1 +Rank='{rank}'")) == [host]


@pytest.mark.parametrize(
    ("config", "request_", "running"),
    [
        ("", "RequestGPUs=1", 0),
        ("MACHINE_RESOURCE_GPUs = 3", "RequestGPUs=1", 3),
        ("MACHINE_RESOURCE_gpus = a, b, c", "RequestGPUs=2", 1),
        ("SIM_MACHINE_SHAPES = 1x4, 2x4x4096x1", "RequestGPUs=1", 2),
        (STATIC + "MACHINE_RESOURCE_GPUs = 3", "RequestGPUs=1", 3),
        (STATIC + "MACHINE_RESOURCE_GPUs = 5", "RequestGPUs=2", 1),
        ("MACHINE_RESOURCE_Tokens = 5", "RequestTokens=2", 2),
        ("DISK = 3000000", "RequestDisk=1000000", 2),  # each is rounded up to 1,000,448 KiB
        (TWO_TYPES + "MACHINE_RESOURCE_GPUs = 4\nSLOT_TYPE_1 = c=2, gpus=0", "RequestGPUs=1", 2),
    ],
)
def test_resources_limit_what_runs(config, request_, running):
    assert len(hosts(run(config, f"{FOUR} +{request_}"))) == running


def test_a_gpu_job_in_a_pool_without_gpus_is_noted():
    (note,) = run("", f"{FOUR} +RequestGPUs=1").notes
    assert "RequestGPUs = 1 can never run" in note
    assert "MACHINE_RESOURCE_GPUs" in note


def test_slot_weight_can_count_gpus():
    pool = run("MACHINE_RESOURCE_GPUs = 1\nSLOT_WEIGHT = Cpus + 9 * GPUs", f"{FOUR} +RequestGPUs=1")
    assert [ad["SlotWeight"] for ad in pool.poll("slots")] == [3, 10]


@pytest.mark.parametrize(
    ("config", "limits", "running"),
    [
        ("LIC_LIMIT = 3", "Lic", 3),
        ("LIC_LIMIT = 3", "lic:1.5", 2),
        ("LIC_LIMIT = 250", "lic:1e2", 2),
        ("LIC_LIMIT = 5", "lic:2x", 2),
        ("LIC_LIMIT = 3", "lic:-2", 3),
        ("LIC_LIMIT = 3\nDB_LIMIT = 1", "lic,db", 1),
        ("CONCURRENCY_LIMIT_DEFAULT = 1\nCONCURRENCY_LIMIT_DEFAULT_db = 2", "db.x", 2),
        ("CONCURRENCY_LIMIT_DEFAULT = 1\nCONCURRENCY_LIMIT_DEFAULT_db = 2", "other", 1),
    ],
)
def test_concurrency_limits(config, limits, running):
    pool = run(config, f"{FOUR} +ConcurrencyLimits={limits}", until=400)
    assert held(pool) == {"ann": running}
    reasons = [ad.get("LastRejMatchReason") for ad in pool.queued_job_ads()]
    assert reasons[running].startswith("concurrency limit")


@pytest.mark.parametrize(("limits", "each"), [("lic:1e2", 100), ("LIC:2x", 2), ("lic:.5,lic", 1.5)])
def test_the_negotiator_and_the_slots_agree_on_a_limits_use(limits, each):
    pool = run("LIC_LIMIT = 1000", f"{FOUR} +ConcurrencyLimits={limits}", until=400)
    negotiator = pool.userprio()
    assert (
        negotiator["ConcurrencyLimit_lic"] == limits_in_use(pool.poll("slots"))["lic"] == 4 * each
    )


def test_the_published_ads_match_as_the_twin_matched_them():
    config = STATIC + 'MACHINE_RESOURCE_GPUs = 2\nSTART = SlotID > 1 && TARGET.Owner == "ann"'
    pool = run(config, f"{FOUR} +RequestGPUs=1", until=10)
    job = next(pool.queued_job_ads())
    assert [matches(slot, job, START) for slot in pool.poll("slots")] == [False, True, False, False]
    pool.advance(200)
    assert hosts(pool) == ["slot2@node1"]


@pytest.mark.parametrize(
    ("config", "jobs", "words"),
    [
        ("SUSPEND = LoadAvg > 2", FOUR, "pool.conf:1: SUSPEND is not modelled"),
        ("use FEATURE : GPUs", FOUR, "discovers no GPUs"),
        ("STARTD_ATTRS = Site\nSite = two words", FOUR, "pool.conf:2: Site is left out"),
        ("NEGOTIATOR_SLOT_CONSTRAINT = Mips > 1", FOUR, "is left out, as no slot has Mips"),
        ("LIC_LIMIT = 1", f"{FOUR} +ConcurrencyLimits=lic:2", "2 of the limit lic can never run"),
        ("JOB_START_DELAY = 2", FOUR, "JOB_START_DELAY is not modelled"),
        ("", f"{FOUR} +PreJobPrio1=5", "PreJobPrio1 is not modelled"),
        ("", f"{FOUR} +JobUniverse=12", "the local universe is not modelled"),
    ],
)
def test_what_is_left_out_is_noted(config, jobs, words):
    (note,) = run(config, jobs).notes
    assert words in note


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (TWO_TYPES + "SLOT_TYPE_2_START = (", "SLOT_TYPE_2_START = .*ClassAd expression"),
        (TWO_TYPES + "MACHINE_RESOURCE_GPUs = 1\nSLOT_TYPE_1 = c=2, gpus=2", "need 2 GPUs"),
        ("DEFRAG_DRAINING_MACHINES_PER_HOUR = 1\nDEFRAG_DRAINING_SCHEDULE = slow", "graceful"),
    ],
)
def test_a_bad_policy_is_refused(config, message):
    with pytest.raises(InputError, match=message):
        make_pool(config)


@pytest.mark.parametrize(
    ("config", "note"),
    [
        ("MATLB_LIMIT = 2", "no MATLAB_LIMIT caps them"),
        ("MATLAB_LIMIT = 2", None),
        (
            "MATLAB_LIMIT = 2\nPREEMPTION_REQUIREMENTS = RemoteUserPrio > SubmiterUserPrio",
            "did you mean submitteruserprio?",
        ),
    ],
)
def test_a_misspelt_policy_does_not_pass_in_silence(config, note):
    pool = make_pool(config, rows("0,ann,3,60,matlab", columns="ConcurrencyLimits"))
    pool.advance(50)
    assert [note in line for line in pool.notes] == ([True] if note else [])
