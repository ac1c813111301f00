"""A pool's users: what each is given, by every reader, page and route, and what is recorded."""

import base64
import inspect
import io
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import pytest

from caraway.alerts.watcher import Alerting, Watcher
from caraway.analysis.usage.report import usage_report
from caraway.condor.ads.long_form import write_long
from caraway.experiments.workers.run_queue import RunQueue
from caraway.model.jobs.job import Job
from caraway.model.records import Batch, PoolInfo, TimelineEntry
from caraway.model.snapshots import QueueSnapshot
from caraway.store import Store
from caraway.store.schema import metadata
from caraway.store.timeline import record_action
from caraway.store.users import UsersStore
from caraway.timeline import timeline
from collectors.files.importer import import_files
from collectors.lookup import JobLookup, QueuedJobs
from dashboard.context.console import Console, Role
from dashboard.context.turns import Turns
from dashboard.http.roles import Access
from dashboard.http.server import build_server
from dashboard.pages import schedulers
from dashboard.pages.menu import PAGES
from tests.collectors.sampling import Clock
from tests.dashboard.consoles import TOKEN
from tests.dashboard.http.two_users import PEOPLE, POOL, QUENTIN, ZELDA, T, fill, job, status
from tests.dashboard.pages.reading import Site, refresh_request

PASSWORD = "seeds"
PROXY = {"Authorization": "Basic " + base64.b64encode(f"proxy:{PASSWORD}".encode()).decode()}
ACCESS = Access(TOKEN, PASSWORD, user_header="X-User", admins=("root",))


def fill_with_alerts(store):
    fill(store)
    info = PoolInfo(POOL, "imported", POOL)
    floods = [TimelineEntry("submitter", f"{each.submitter}/ap", T, "flood") for each in PEOPLE]
    store.append([Batch(info, timeline=floods)])
    record_action(store, "root", "note", "zelda's 731192.0 and quentin's 842272.0 are stuck", T)
    watcher = Watcher(store, Alerting(), [POOL], Clock(T))
    watcher.judge(POOL)
    watcher.judge_jobs(POOL)
    watcher.record(info, watcher.judge(POOL))


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Store.open(str(tmp_path_factory.mktemp("users"))) as store, closing(RunQueue()) as runs:
        fill_with_alerts(store)
        yield Console(store, runs, Clock(T + 60), opens_on_overview=True)


@pytest.fixture(scope="module")
def server(console):
    return build_server(console, ACCESS)


def site_of(console, server, user):
    site = object.__new__(Site)
    site.console, site.client = console, server.test_client()
    site.client.environ_base |= {"HTTP_AUTHORIZATION": PROXY["Authorization"], "HTTP_X_USER": user}
    return site


@pytest.fixture
def zelda(console, server):
    return site_of(console, server, "zelda")


def marks_in(text, person):
    return [mark for mark in person.marks if mark in text]


def everything_in(store, name):
    """What each of a store's readers gives, as text."""

    def unpacked(found):
        if isinstance(found, Iterator | list):
            return list(map(unpacked, found))
        for part in ("job_records", "jobs", "totals"):
            if hasattr(found, part):
                return unpacked(each() if callable(each := getattr(found, part)) else each)
        return found

    given = {"pool": POOL, "start": 0, "end": 2 * T, "at": T, "metrics": [], "by": "submitter"}
    answers = {}
    for reader, declared in inspect.getmembers(Store.__base__, inspect.isfunction):
        parameters = inspect.signature(declared).parameters
        if reader[0] == "_" or "pool" not in parameters:
            continue
        for kind in ("schedd", "negotiator", "submitter", "accounting"):
            given |= {"kind": kind, "name": name, "names": [name], "attributes": ["RunningJobs"]}
            needed = [each for each in parameters.values() if each.default is each.empty][1:]
            found = getattr(store, reader)(*(given[each.name] for each in needed))
            answers[reader, kind] = repr(unpacked(found))
    return answers


@pytest.mark.parametrize("user", ["zelda", "zelda@Example.ORG", "zelda@other.org", "", "@", "elda"])
def test_no_reader_of_a_users_store_finds_another(console, user):
    store = console.seen_by(Role.USER).as_user(user).store
    whole, seen = (
        everything_in(each, f"{QUENTIN.submitter}/ap") for each in (console.store, store)
    )
    telling = {reader for (reader, _), text in whole.items() if marks_in(text, QUENTIN)}
    assert telling >= {"jobs", "job_tables", "runs", "usage", "queues", "machines", "latest_ads"}
    assert [reader for reader, text in seen.items() if marks_in(text, QUENTIN)] == []
    assert not len(store.read(POOL, "submitter", f"{QUENTIN.submitter}/ap", ["RunningJobs"]))
    own = {reader for (reader, _), text in seen.items() if marks_in(text, ZELDA)}
    is_zelda = user in ("zelda", "zelda@Example.ORG")
    assert own == (telling - {"machines", "attributes", "read_each"} if is_zelda else set())
    names = [f"{person.submitter}/ap" for person in (QUENTIN, ZELDA)]
    assert [*dict(store.read_each(POOL, "submitter", names, []))] == names[1:] * is_zelda


def test_a_reader_that_goes_to_the_tables_itself_finds_them_empty(console):
    store = console.seen_by(Role.USER).as_user("zelda").store
    for name in ("job_columns", "queue_snapshots", "alerts", "timeline"):
        rows = metadata.tables[f"caraway_{name}"].select()
        assert (bool(console.store.rows(rows)), store.rows(rows)) == (True, [])


def test_a_name_that_ends_as_anothers_does_is_not_theirs(console):
    store = console.seen_by(Role.USER).as_user("zelda").store
    names = "physics.zelda@example.org/ap", "mary.zelda@example.org/ap", "zelda.jones@example.org"
    assert [store.is_own_account(POOL, name) for name in names] == [True, False, False]


def test_a_schedds_reply_is_narrowed_too(console):
    class Schedd:
        def read(self, wanted, queue: QueueSnapshot):
            return QueuedJobs(tuple(console.store.jobs(POOL)), T)

    store = console.seen_by(Role.USER).as_user("zelda").store
    found: tuple[Job, ...] = JobLookup(store, {POOL: Schedd()}).of_job(POOL, 842272, 0).jobs
    assert {job.record.owner for job in found} == {"zelda"}


def test_why_deals_the_room_among_everybodys_jobs_and_names_only_ones_own(console, server, zelda):
    whole = site_of(console, server, "root").client.get(f"/api/why?pool={POOL}").json
    own = zelda.client.get(f"/api/why?pool={POOL}").json
    assert own == [row for row in whole if row["submitter"] == ZELDA.submitter]
    # The one free core goes to the better priority.
    causes = {row["jobs"][0]: row["cause"] for row in whole}
    assert (causes["842272.0"], causes["731192.0"]) == ("next-cycle", "busy")


def test_every_page_of_a_pool_that_is_polled_opens_without_another(site):
    for _ in range(2):
        site.poll(*(ad | {"MyCurrentTime": site.clock() + 15} for ad in status()))
    client = site.client(password=PASSWORD, user_header="X-User")
    for path in PAGES:
        body, headers = refresh_request(f"/{path}"), PROXY | {"X-User": "zelda"}
        reply = client.post("/_dash-update-component", json=body, headers=headers)
        assert (reply.status_code, marks_in(reply.text, QUENTIN)) == (200, []), path


def test_a_schedds_profile_names_nobody_to_a_user(site, recordings):
    with (recordings / "schedd-load" / "schedd.ads").open("rb") as file:
        import_files(site.store, [("schedd.ads", file)], "load", None)
    client = site.client(password=PASSWORD, user_header="X-User", admins=("root",))
    whole, seen = (
        client.get("/api/profile?pool=load", headers=PROXY | {"X-User": user}).json
        for user in ("root", "zelda")
    )
    people = {row["user"] for row in whole if row["user"]}
    assert people
    assert not any(row["user"] for row in seen)
    totals = [sum(row["seconds"] for row in rows) for rows in (whole, seen)]
    assert totals[1] == pytest.approx(totals[0], abs=0.05)
    ads = client.get("/ads/load/schedd", headers=PROXY | {"X-User": "zelda"}).text
    assert "JobsSubmitted" in ads
    assert [name for name in people if name in ads] == []


def test_two_who_are_charged_as_one_submitter_each_see_their_own(site):
    shared = {"AccountingGroup": "physics.production", "HoldReasonCode": 1, "JobBatchName": "run"}
    ads = [job(each, 4, n, n, ServerTime=T, **shared) for each in PEOPLE for n in (1, 2, 5)]
    import_files(site.store, [("q", io.BytesIO("".join(write_long(ads)).encode()))], POOL, None)
    client = site.client(password=PASSWORD, user_header="X-User")
    for name in ("why", "jobs", "workflows"):
        reply = client.get(f"/api/{name}?pool={POOL}", headers=PROXY | {"X-User": "zelda"})
        assert (ZELDA.clusters in reply.text, marks_in(reply.text, QUENTIN)) == (True, []), name


def test_a_user_lands_on_their_own_page(zelda):
    page = zelda.open("/")
    # The one that is held, and the one that is too large.
    assert "zelda has 4 jobs in campus. 2 jobs will not start until" in page.text
    assert page.card(f"Priority of {ZELDA.submitter}").tiles["Priority"] == "9,000"
    # Six jobs of an hour, each with a core too many and 4,096 − 1,024 MiB too much.
    [advice] = page.card("What the jobs used").rows
    assert advice["advice"] == (
        "request_memory = 1024; request_cpus = 1, which would have saved 6 core-hours and"
        " 18 GiB-hours"
    )
    assert len(page.card("Finished jobs").rows) == 6


def test_their_own_page_says_of_a_workflow_what_their_submitter_page_does(zelda):
    for address in ("/", f"/jobs?pool={POOL}&submitter={ZELDA.submitter}"):
        rows = zelda.open(address).card("Workflows").rows
        [large] = [row for row in rows if f"{ZELDA.clusters}3" in row["name"]]
        assert large["obstacles"].endswith("(Larger than any machine)"), address


@pytest.mark.parametrize("by", ["submitter", "owner", "group", "schedd", "machine", "ProjectName"])
def test_usage_by_any_key_is_their_own(zelda, by):
    rows = zelda.client.get(f"/api/usage?pool={POOL}&by={by}").json
    # Six jobs of two cores for an hour, and one core for the 4,000 s so far.
    assert sum(row["core_hours"] for row in rows) == pytest.approx(12 + 4000 / 3600)


def test_their_usage_by_machine_says_that_expired_jobs_are_left_out(tmp_path):
    with Store.open(str(tmp_path)) as store:
        fill(store)
        store._expire_jobs(1, POOL, T)
        own = UsersStore(store, Clock(T)).of("zelda")
        assert any("have expired" in note for note in usage_report(own, POOL, "machine").notes)
        assert not any(
            "have expired" in note for note in usage_report(store, POOL, "machine").notes
        )


def test_findings_and_alerts_are_the_pools_and_their_own(zelda):
    found = zelda.client.get(f"/api/check?pool={POOL}").json
    assert [each["name"] for each in found if each["id"] == "jobs-never-run"] == [ZELDA.submitter]
    events = zelda.client.get(f"/api/events?pool={POOL}").json
    assert {each["name"] for each in events if each["kind"] == "submitter"} == {ZELDA.submitter}


@pytest.mark.parametrize(
    "address",
    [
        "/api/why?subject={0}",
        "/api/why?subject={1}2.0",
        "/api/workflows?subject={0}",
        "/workflows.csv?subject={1}2",
        "/finished-jobs.csv?submitter={0}",
        "/queued-jobs.csv?submitter={0}",
        "/clone.toml?clone=campus",
        "/whatif.csv?clone=campus",
        "/backtest.csv?clone=campus",
        "/cores-held.csv?",
    ],
)
def test_what_is_anothers_is_refused_just_as_what_does_not_exist(zelda, address):
    other, absent = (
        zelda.client.get(f"{address}&pool={POOL}".format(*names))
        for names in ((QUENTIN.submitter, QUENTIN.clusters), ("nobody@example.org", "55555"))
    )
    assert (other.status_code, absent.status_code) == (403, 403)
    assert other.text.replace("quentin", "nobody").replace("84227", "55555") == absent.text


def test_the_header_counts_only_beside_the_password_and_that_alone_gives_totals(server):
    client = server.test_client()
    for path in ("/", "/api/list", f"/jobs.csv?pool={POOL}"):
        assert client.get(path, headers={"X-User": "root"}).status_code == 401
    statuses = {
        path: client.get(f"/{path}?pool={POOL}", headers=PROXY).status_code
        for path in ("metrics", "api/export", "api/check", "api/jobs", "usage.csv", "jobs")
    }
    assert list(statuses.values()) == [200, 200, 200, 403, 403, 403]
    assert "Set-Cookie" not in client.get("/", headers=PROXY | {"X-User": "zelda"}).headers


def test_a_user_changes_nothing(console, zelda):
    before = console.store.get_all(""), timeline(console.store, POOL)
    fields = {"text": "x", "pool": POOL, "chart": "", "id": "1"}
    for address, form in [
        *(("/overview", form) for form in ("thresholds", "display-name", "pin")),
        *(("/alerts", form) for form in ("silence", "end-silence")),
        ("/boards", "new-board"),
        ("/timeline", "note"),
    ]:
        assert re.search(
            "not an administrator|sign-in allows", zelda.submit(address, form, **fields)
        )
    assert zelda.client.post("/upload").status_code == 403
    assert (console.store.get_all(""), timeline(console.store, POOL)) == before


def test_a_crowd_shares_pages_of_totals_and_the_snapshots_beneath_their_own(console, monkeypatch):
    server, reads = build_server(console, ACCESS), []
    for name in ("queues", "name_spans"):
        real = getattr(Store, name)
        monkeypatch.setattr(
            Store, name, lambda *given, r=real: reads.append(r.__name__) or r(*given)
        )

    def crowd(address, users):
        reads.clear()
        for number in users:
            site_of(console, server, f"user{number}").open(address)
        return reads

    assert crowd(f"/{schedulers.PAGE.path}", [0])
    assert crowd(f"/{schedulers.PAGE.path}", range(1, 9)) == []
    assert "queues" in crowd("/", [0])
    assert "queues" not in crowd("/", range(1, 9))


def test_users_past_their_line_are_turned_away_and_an_administrator_is_not(console):
    turns = Turns(1, 0, "many users are asking")
    server = build_server(Console(console.store, console.runs, users_turns=turns), ACCESS)
    with turns.take():
        for user, expected in (("zelda", 429), ("root", 200)):
            client = site_of(console, server, user).client
            assert client.get(f"/api/jobs?pool={POOL}").status_code == expected
            drawn = client.post("/_dash-update-component", json=refresh_request("/jobs"))
            assert drawn.status_code == expected


def test_every_edit_and_import_is_recorded_with_its_author(tmp_path, caplog):
    caplog.set_level("INFO")
    with Store.open(str(tmp_path)) as store, closing(RunQueue()) as runs:
        console = Console(store, runs, clock := Clock(T))
        root = site_of(console, build_server(console, replace(ACCESS, admins=("é",))), "Ã©")
        ad = b'MyType = "Scheduler"\nName = "s"\nMyCurrentTime = 1798290000\nJobsSubmitted = 1\n'
        form = {"pool": "p", "file": (io.BytesIO(ad), "s.ads")}
        assert "Stored" in root.client.post("/upload", data=form).text
        for address, form, fields in [
            ("/overview", "thresholds", {"text": ""}),
            ("/overview", "display-name", {"pool": "p", "text": "Mine"}),
            ("/boards", "new-board", {"text": "Wall"}),
            ("/boards?board=wall", "rename", {"text": "Hall", "title": "Wall"}),
        ]:
            clock.run(1)
            assert "error" not in root.outcome(address, form, **fields)
        assert "error" in root.outcome("/boards?board=absent", "restore")
        assert [(e.time - T, e.author, e.event, e.detail[:24]) for e in timeline(store, "p")] == [
            (0, "é", "import", "s.ads: Stored 1 sample i"),
            (1, "é", "edit", "reset the thresholds"),
            (2, "é", "edit", "named the pool 'Mine'"),
            (3, "é", "edit", "board wall: made"),
            (4, "é", "edit", "board wall: renamed"),
        ]
    assert caplog.text.count("by 'é'") == 5


def test_a_user_gets_only_their_own_report(zelda):
    address = f"/report.html?pool={POOL}&from={T - 86_400}&to={T}"
    assert zelda.client.get(address).status_code == 200
    for by in ("", "owner", "machine", "ProjectName"):
        text = zelda.client.get(f"{address}&by={by}").text
        # Six have ended, and one has run for 4000 s.
        assert "7 jobs of zelda used 13.11 core-hours" in text
        assert not marks_in(text, QUENTIN)
    assert zelda.client.get(f"{address}&user=quentin").status_code == 403
