"""Every route and page, as everybody, through the manual's recipe for nginx."""

import base64
import hashlib
import json
import re
import subprocess
import threading
import tomllib
from contextlib import closing
from urllib.parse import urlencode

import pytest

from caraway.api.options import url_parameters
from caraway.api.reader import COMMANDS
from caraway.experiments.workers.run_queue import RunQueue
from caraway.store import Store
from collectors.sampler.health import Health
from dashboard.context.console import Console
from dashboard.http.listener import Listener
from dashboard.http.roles import Access
from dashboard.http.route import Route
from dashboard.http.server import build_server
from dashboard.pages.menu import PAGES
from tests.collectors.sampling import Clock
from tests.dashboard.consoles import TOKEN
from tests.dashboard.http.test_beside_other_servers import NGINX
from tests.dashboard.http.test_users import fill_with_alerts, marks_in
from tests.dashboard.http.two_users import PEOPLE, POOL, T
from tests.dashboard.pages.reading import refresh_request
from tests.serving import ROOT, fetch, free_port, need_program, running, wait_until

MANUAL = (ROOT / "docs" / "users.md").read_text()
SETTINGS = tomllib.loads(re.search("```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
PREFIX, ADMINISTRATOR = SETTINGS["url-prefix"], SETTINGS["admins"][0]
HEALTH = Health(sampling=True, pools=(POOL,), intervals=(15,))
OF_DASH = r"_dash-|_reload-hash$|_favicon|assets/|/static/|plotly|/?$|<path:path>$"
KINDS = "schedd", "negotiator", "submitter", "accounting", "slots"


def basic(user, password="theirs"):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Site:
    def __init__(self, application, direct, proxied, password):
        self.application, self.password = application, password
        self.direct, self.proxied = direct, proxied


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    steps = re.search("```sh\n(.*?)chown", MANUAL, re.DOTALL)[1]
    subprocess.run(["sh", "-ec", steps.replace("/etc/caraway", str(folder))], check=True)
    digest = base64.b64encode(hashlib.sha1(b"theirs").digest()).decode()
    users = ADMINISTRATOR, *(each.name for each in PEOPLE)
    (folder / "htpasswd").write_text("".join(f"{user}:{{SHA}}{digest}\n" for user in users))
    password = (folder / "password").read_text().strip()
    access = Access(TOKEN, password, False, SETTINGS["user-header"], tuple(SETTINGS["admins"]))
    with (
        Store.open(str(folder / "data")) as store,
        closing(RunQueue()) as runs,
        Listener("127.0.0.1", 0) as listener,
    ):
        fill_with_alerts(store)
        console = Console(store, runs, Clock(T + 60), url_prefix=PREFIX, health=lambda: HEALTH)
        application = build_server(console, access)
        threading.Thread(target=listener.serve, args=[application], daemon=True).start()
        example = (ROOT / "deploy" / "nginx-users.conf").read_text()
        example = example.replace("http://127.0.0.1:8050", listener.origin)
        # Some sites do, and then nginx passes a browser's X_Remote_User on.
        example = "underscores_in_headers on;" + example.replace("/etc/caraway", str(folder))
        (folder / "conf").write_text(NGINX.format(folder=folder, port=port, example=example))
        with running(
            [need_program("nginx"), "-e", "stderr", "-c", folder / "conf"], folder / "log"
        ):
            wait_until(lambda: fetch(f"http://127.0.0.1:{port}/"), "nginx to start")
            yield Site(application, listener.origin, f"http://127.0.0.1:{port}", password)


def questions(person):
    """The ways to point at the pool, and then those to point at a person's jobs."""
    job, pool = f"{person.clusters}2.0", {"pool": POOL}
    wide = [pool | {"from": T - 9000, "to": T + 60}, pool | {"machine": "node"}, {"clone": POOL}]
    narrow = [
        pool,
        *(pool | {"kind": kind} for kind in KINDS[1:4]),
        *(pool | {"by": by, "from": 0, "to": T} for by in ("machine", "ProjectName")),
        *(pool | {name: person.submitter} for name in ("submitter", "subject")),
        *(pool | {name: job} for name in ("job", "subject")),
        *(pool | {name: job[:-2]} for name in ("workflow", "cluster")),
        pool | {"job": f"{person.clusters}0.0"},
    ]
    return wide, narrow


def routes(application):
    for rule in application.url_map.iter_rules():
        # Scripts and pictures, which come from the package and not from the store.
        if not re.search("_dash-component|favicon|plotly|assets|static", rule.rule):
            path = re.sub("<(path:)?pool>", POOL, rule.rule)
            yield from {re.sub("<[^>]+>", kind, path) for kind in KINDS}


def takes(path, question):
    """Whether a route has all of these parameters. Those that are no command's may have any."""
    command = COMMANDS.get(re.sub(r".*/|\.csv$", "", path))
    if command is None:
        return path.endswith((".csv", ".toml"))
    return question.keys() <= url_parameters(command).keys()


def walk(site, origin, headers, about, *, is_narrow=True):
    """Each address with its reply, less what that only repeats of the address."""
    posting = headers | {"Content-Type": "application/json"}
    wide, narrow = questions(about)
    # An administrator's clone would be run, and tell nothing new.
    for question in [*wide, *narrow] if is_narrow else [*wide[:2], narrow[0]]:
        query, replies = urlencode(question), {}
        for path in routes(site.application):
            if question == wide[0] or takes(path, question):
                replies[f"{path}?{query}"] = fetch(f"{origin}{path}?{query}", headers)
        for page in PAGES.values():
            is_meant = page.users_see == "own" and not {"kind", "subject"} & question.keys()
            if question in wide or is_meant:
                body = json.dumps(refresh_request(address := f"{PREFIX}{page.path}?{query}"))
                url = f"{origin}{PREFIX}_dash-update-component"
                replies[f"page {address}"] = fetch(url, posting, body.encode())
        given = [mark for mark in about.marks if mark in query]
        for address, reply in replies.items():
            assert reply.status < 500, address
            text = reply.body.decode(errors="replace")
            # A digest is random enough to hold five digits.
            text = re.sub("|".join([r'"[0-9a-f]{16}"', *given]), "", text)
            yield address, reply.status, text


@pytest.mark.parametrize(("user", "other"), [PEOPLE, PEOPLE[::-1]], ids=lambda each: each.name)
def test_no_reply_to_a_user_has_anothers_job(site, user, other):
    forged = dict.fromkeys(("X-Remote-User", "X_Remote_User"), ADMINISTRATOR)
    replies = list(walk(site, site.proxied, basic(user.name) | forged, other))
    assert [(at, marks_in(text, other)) for at, _, text in replies if marks_in(text, other)] == []
    assert sum(user.clusters in text for *_, text in replies) > 20


def test_the_same_walk_shows_an_administrator_everything(site):
    telling = {
        address.partition("?")[0].replace(PREFIX, "")
        for address, _, text in walk(
            site, site.proxied, basic(ADMINISTRATOR), PEOPLE[0], is_narrow=False
        )
        if all(marks_in(text, each) for each in PEOPLE)
    }
    pages = "jobs", "usage", "slots/machine", "fair-share", "alerts", "timeline", "overview"
    assert telling >= {f"page {page}" for page in pages}
    assert telling >= {"api/why", "api/check", "api/events", f"ads/{POOL}/schedd"}


def test_the_password_alone_gives_nobodys_job(site):
    replies = walk(site, site.direct, basic("scraper", site.password), PEOPLE[0], is_narrow=False)
    assert [at for at, _, text in replies if any(marks_in(text, each) for each in PEOPLE)] == []


def test_a_guest_gets_nothing_by_the_proxy_or_with_a_header_beside_it(site):
    named = {SETTINGS["user-header"]: ADMINISTRATOR}
    for origin, headers in ((site.proxied, named), (site.direct, named | basic(ADMINISTRATOR))):
        for path in routes(site.application):
            reply = fetch(f"{origin}{path}?pool={POOL}", headers)
            is_outside = origin == site.proxied and not path.startswith(PREFIX)
            assert reply.status == 401 or is_outside or list(reply.json()) == ["status"], path


def test_every_route_declares_its_role(site):
    views = site.application.view_functions
    undeclared = {
        rule.rule.removeprefix(PREFIX)
        for rule in site.application.url_map.iter_rules()
        if not isinstance(next(iter(getattr(views[rule.endpoint], "args", ())), None), Route)
    }
    # What is left is Dash's own: the frame, its scripts and the callback that draws the pages.
    assert {path for path in undeclared if not re.match(OF_DASH, path)} == set()
