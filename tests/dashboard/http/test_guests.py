"""A guest beside real pools: what can be learnt, what can be changed, and how to get in."""

import inspect
import io
import json
import re
from collections.abc import Iterator
from contextlib import closing
from urllib.parse import urlencode

import pytest

from caraway.alerts.silences import read_silences
from caraway.analysis.pool.display_names import set_display_name
from caraway.experiments.workers.run_queue import RunQueue
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.store import Store, StoreError
from caraway.store.restricted import FROM_REAL_JOBS
from collectors.files.importer import import_files
from collectors.sampler.health import Health
from dashboard.context.console import Console, Role
from dashboard.http.roles import Access
from dashboard.http.server import build_server
from dashboard.pages.menu import PAGES
from tests.collectors.sampling import Clock
from tests.dashboard.consoles import TOKEN, client_of
from tests.dashboard.pages.reading import Site, refresh_request

NOW = 1_798_300_000
REAL, LIVE, SIMULATED = "secret-import", "secret-cm.example.org", "sim:open:one"
CLONES = ("sim:clone:secret", "sim:secret-saved:present", "sim:secret-run", "sim:secret-replay")
SAMPLES = (
    "time,pool,kind,name,JobsSubmitted\n1798299000,{0},schedd,{1},1\n1798299015,{0},schedd,{1},2\n"
)
JOB = (
    'Owner = "secret-user"\nUser = "secret-user@example.org"\nClusterId = 9001\nProcId = 0\n'
    'GlobalJobId = "secret-schedd#9001.0#1798290000"\nJobStatus = 4\nQDate = 1798290000\n'
    "JobCurrentStartDate = 1798290010\nCompletionDate = 1798290110\nRequestCpus = 1\n"
    "RemoteWallClockTime = 100\nEnteredCurrentStatus = 1798290110\nExitCode = 0\n\n"
)
BOARD = f'title = "secret board"\n[[chart]]\npools = ["{REAL}"]\nmetrics = ["JobsSubmitted"]\n'
HEALTH = Health(
    sampling=True,
    process="secret-host:1",
    pools=(LIVE, SIMULATED),
    intervals=(15, 1),
    last_error="secret-cm did not answer",
    problem="secret-cm cannot be stored",
)


def fill(store, recordings):
    recorded = recordings / "mixed-queue"
    texts = [(recorded / name).read_text() for name in ("status-any.ads", "queue.ads")]
    files = [*texts, JOB, SAMPLES.format(REAL, "secret-schedd")]
    import_files(store, [("file", io.BytesIO(text.encode())) for text in files], REAL, None)
    for pool in (SIMULATED, *CLONES):
        text = SAMPLES.format(pool, "open" if pool == SIMULATED else "secret-schedd")
        import_files(store, [("run.csv", io.BytesIO(text.encode()))], pool, None)
        if pool != "sim:secret-run":
            store.append([Batch(PoolInfo(pool, "simulated", pool), polls=[Poll(NOW, True, 0)])])
    store.put(FROM_REAL_JOBS + CLONES[1], b"")
    users = SAMPLES.replace("schedd", "submitter").format("sim:secret-replay", "secret-user@a/b")
    import_files(store, [("run.csv", io.BytesIO(users.encode()))], None, None)
    store.append([Batch(PoolInfo(LIVE, "live", LIVE), polls=[Poll(NOW, False, 1, "secret fault")])])
    set_display_name(store, REAL, "secret name")
    store.put("boards/secret", BOARD.encode())


@pytest.fixture(scope="module")
def console(tmp_path_factory, recordings):
    folder = tmp_path_factory.mktemp("guests")
    (folder / "secret.toml").write_text(BOARD)
    with Store.open(str(folder / "data")) as store, closing(RunQueue()) as runs:
        fill(store, recordings)
        yield Console(store, runs, Clock(NOW), health=lambda: HEALTH, boards_folder=folder)


@pytest.fixture(scope="module")
def server(console):
    return build_server(console, Access(TOKEN))


def drawn(client, address):
    reply = client.post("/_dash-update-component", json=refresh_request(address))
    assert reply.status_code == 200
    return json.dumps(reply.json, ensure_ascii=False)


def test_no_reader_of_the_store_finds_a_hidden_pool(console):
    whole, visible = console.store, console.seen_by(Role.GUEST).store
    assert [pool.name for pool in visible.pools()] == [*visible.pool_spans()] == [SIMULATED]
    given = {"kind": "schedd", "name": "secret-schedd", "by": "submitter", "start": 0}
    given |= {"at": NOW, "end": 2 * NOW, "attributes": ["JobsSubmitted"], "metrics": []}
    given["names"] = [given["name"]]

    def answer(store, name, pool):
        method = getattr(store, name)
        parameters = list(inspect.signature(method).parameters.values())[1:]
        found = method(
            pool, *(given[each.name] for each in parameters if each.default is each.empty)
        )
        return repr(list(found) if isinstance(found, Iterator) else found)

    readers = [
        name
        for name, method in inspect.getmembers(Store.__base__, inspect.isfunction)
        if name[0] != "_" and "pool" in inspect.signature(method).parameters
        if name != "summaries"
    ]
    assert sum(answer(whole, name, REAL) != answer(whole, name, "absent") for name in readers) > 10
    for name in readers:
        for pool in (REAL, LIVE, *CLONES):
            assert answer(visible, name, pool) == answer(whole, name, "absent"), name
        assert answer(visible, name, SIMULATED) == answer(whole, name, SIMULATED), name


@pytest.mark.parametrize("role", [Role.GUEST, Role.READER])
def test_the_store_itself_refuses_their_writes(console, role):
    with pytest.raises(StoreError, match="only an administrator"):
        console.seen_by(role).store.put("thresholds", b"")


@pytest.mark.parametrize("path", PAGES)
def test_no_page_shows_a_guest_what_it_has_just_drawn_for_an_administrator(server, path):
    administrator, guest = client_of(server), client_of(server, signed_in=False)
    for query in ({}, {"pool": SIMULATED}, {"kiosk": 1}, {"pool": REAL}, {"board": "secret"}):
        address = f"/{path}?{urlencode(query)}"
        assert "secret" in drawn(administrator, address)
        seen = drawn(guest, address)
        assert "To sign in" in seen
        # The address may be echoed, but just as one that names nothing would be.
        other = drawn(guest, address.replace("secret", "absent"))
        assert "secret" not in other
        assert without_digests(seen).replace("secret", "absent") == without_digests(other)


def without_digests(text):
    return re.sub(r'"[0-9a-f]{16}"', "", text)


@pytest.mark.parametrize("pool", [REAL, *CLONES])
def test_a_guest_cannot_clone_a_hidden_pool(server, pool):
    seen = drawn(client_of(server, signed_in=False), f"/compare/what-if?clone={pool}")
    assert f"unknown pool {pool!r}" in seen
    assert "Progress" not in seen


def test_every_route_asks_a_guest_to_sign_in_or_tells_nothing(server):
    guest, statuses = client_of(server, signed_in=False), {}
    for rule in server.url_map.iter_rules():
        # The frame and its scripts hold no data.
        if re.search("_dash-component|favicon|plotly|^/(<path:path>)?$", rule.rule):
            continue
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            path = re.sub("<[^>]+>", "schedd", re.sub("<(path:)?pool>", "{0}", rule.rule))
            for query in ("", "?pool={0}&from=0&to=now", "?clone={0}"):
                hidden, absent = (
                    guest.open((path + query).format(pool), method=method)
                    for pool in (REAL, "absent-import")
                )
                assert "secret" not in absent.text, rule
                assert hidden.text.replace(REAL, "absent-import") == absent.text, rule
                statuses[rule.rule, query[:2]] = hidden.status_code
    for path in ("/export.csv", "/usage.csv", "/finished-jobs.csv", "/queued-jobs.csv"):
        assert statuses[path, "?p"] == 401
    assert statuses["/clone.toml", "?c"] == statuses["/ads/<path:pool>/<kind>", ""] == 401
    assert statuses["/upload", ""] == statuses["/metrics", ""] == 401
    assert [row["pool"] for row in guest.get("/api/list").json] == [SIMULATED]
    assert guest.get("/api/check?all=1").status_code == 401
    assert guest.get("/healthz").json == {"status": "failing"}
    assert "open" in guest.get(f"/export.csv?pool={SIMULATED}").text


def test_a_route_that_declares_no_role_is_for_administrators(console):
    server = build_server(console, Access(TOKEN))
    server.add_url_rule("/new", "new", lambda: "secret")
    assert client_of(server, signed_in=False).get("/new").status_code == 401
    assert client_of(server).get("/new").text == "secret"


@pytest.mark.parametrize(
    ("address", "form"),
    [
        ("/overview", "thresholds"),
        ("/overview", "display-name"),
        ("/alerts", "silence"),
        ("/alerts", "end-silence"),
        ("/schedulers", "pin"),
        ("/boards?board=secret", "delete"),
    ],
)
def test_a_form_that_changes_anything_tells_a_guest_how_to_get_in(console, address, form):
    before = console.store.get_all("")
    fields = {"text": "x", "pool": SIMULATED, "chart": "", "id": "1"}
    assert "To sign in" in Site(console, Role.GUEST).submit(address, form, **fields)
    assert (console.store.get_all(""), read_silences(console.store)) == (before, [])
    assert (console.boards_folder / "secret.toml").exists()


def test_the_link_sets_a_cookie_and_leaves_the_token_out_of_the_address(server):
    browser = client_of(server, signed_in=False)
    reply = browser.get(f"/usage?token={TOKEN}&pool={REAL}")
    assert (reply.status_code, reply.location) == (302, f"/usage?pool={REAL}")
    assert re.search("HttpOnly.*SameSite=Lax", cookie := reply.headers["Set-Cookie"])
    assert TOKEN not in cookie
    assert "secret-user" in browser.get(f"/finished-jobs.csv?pool={REAL}").text


@pytest.mark.parametrize("wrong", ["", TOKEN[:-1], TOKEN + "t", "é"])
def test_a_wrong_token_is_refused_rather_than_taken_for_a_guest(server, wrong):
    client = client_of(server, signed_in=False)
    assert client.get(f"/?token={wrong}").status_code == 401
    assert client.get("/", headers={"Authorization": f"Bearer {wrong}"}).status_code == 401
    assert client.get(f"/export.csv?pool={REAL}").status_code == 401


@pytest.mark.parametrize("access", [{"public": True}, {"password": "seeds"}])
def test_the_token_makes_an_administrator_under_any_options(console, access):
    assert "Import saved ads" in drawn(
        client_of(build_server(console, Access(TOKEN, **access))), "/overview"
    )
