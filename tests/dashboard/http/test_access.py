"""Each guard, tried on a server without a socket."""

import base64
import hashlib
import io
import re

import pytest
from werkzeug.exceptions import TooManyRequests

from dashboard.http import access, roles
from tests.dashboard.consoles import POOL, schedd

PASSWORD = "kümmel: 7"
AD = b'MyType = "Scheduler"\nName = "uploaded"\nMyCurrentTime = 1780000000\nJobsSubmitted = 1\n\n'


def upload(client, headers=None):
    form = {"pool": "uploaded", "file": (io.BytesIO(AD), "schedd.ads")}
    return client.post("/upload", data=form, headers=headers, buffered=True)


def was_uploaded(site):
    return "uploaded" in [info.name for info in site.store.pools()]


@pytest.mark.parametrize("host", ["localhost:8050", "LOCALHOST", "127.0.0.1:1", "[::1]:8050"])
def test_this_machines_own_names_are_answered(site, host):
    assert site.client(signed_in=False).get("/", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "host",
    ["example.org", "localhost.example.org", "127.0.0.1.example.org:8050", "a@localhost", "["],
)
def test_a_foreign_host_name_is_refused(site, host):
    client = site.client(signed_in=False)
    for path in ("/", "/healthz", f"/export.csv?pool={POOL}"):
        assert client.get(path, environ_overrides={"HTTP_HOST": host}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://localhost"},
    ],
)
def test_another_site_cannot_write(site, headers):
    client = site.client()
    assert upload(client, headers).status_code == 403
    assert client.post("/_dash-update-component", json={}, headers=headers).status_code == 403
    assert not was_uploaded(site)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "http://localhost"},
        {"Sec-Fetch-Site": "same-origin", "Origin": "https://proxy.example.org"},
        {"X-Forwarded-Host": "proxy.example.org", "Origin": "http://proxy.example.org"},
    ],
)
def test_its_own_pages_and_scripts_can_write(site, headers):
    assert upload(site.client(), headers).status_code == 200
    assert was_uploaded(site)


def test_a_link_from_another_site_opens(site):
    assert site.client().get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_the_password_guards_every_route_but_a_bare_health_check(site):
    client = site.client("/caraway/", password=PASSWORD)
    rules = list(client.application.url_map.iter_rules())
    assert len(rules) > 12
    for rule in rules:
        path = re.sub("<[^>]+>", "x", rule.rule)
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            reply = client.open(path, method=method)
            if path.endswith("/healthz"):
                assert reply.json == {"status": "ok"}
            else:
                assert reply.status_code == 401, path
                assert reply.headers["WWW-Authenticate"].startswith("Basic")


def test_only_the_right_password_opens_it(site, monkeypatch):
    monkeypatch.setattr(roles, "WRONG_PASSWORD_SECONDS", 0)
    site.poll(schedd(JobsSubmitted=1))
    client = site.client(password=PASSWORD)
    for wrong in ("", "kümmel", f"{PASSWORD} "):
        assert client.get("/metrics", auth=("admin", wrong)).status_code == 401
    for garbled in ("Basic !!", "Basic \xe9", "Basic", "\xe9 \xe9", "Digest password=\xe9"):
        assert client.get("/metrics", headers={"Authorization": garbled}).status_code == 401
    elsewhere = {"auth": ("anyone", PASSWORD), "headers": {"Host": "monitor.example.org"}}
    assert client.get("/metrics", **elsewhere).status_code == 200
    assert client.get("/healthz", **elsewhere).json["pools"][0]["pool"] == POOL


def test_a_browser_that_has_given_the_password_waits_behind_no_guesser(site, monkeypatch):
    browser = site.client(password=PASSWORD)
    stranger = browser.application.test_client()
    assert browser.get("/metrics", auth=("", PASSWORD)).status_code == 200

    def crowded(*_):
        raise TooManyRequests

    monkeypatch.setattr(roles.PasswordCheck, "is_right", crowded)
    assert browser.get("/metrics", auth=("", PASSWORD)).status_code == 200
    assert browser.get("/metrics").status_code == 401
    assert stranger.get("/metrics", auth=("", PASSWORD)).status_code == 429


def test_a_public_viewer_can_look_but_not_import(site):
    site.poll(schedd(JobsSubmitted=1))
    client = site.client(public=True)
    elsewhere = {"Host": "monitor.example.org"}
    assert "submit" in client.get(f"/export.csv?pool={POOL}", headers=elsewhere).text
    assert upload(client, elsewhere).status_code == 403
    assert not was_uploaded(site)


def test_the_policy_allows_only_this_server_and_covers_every_inline_script(site):
    reply = site.client().get("/")
    policy = dict(
        part.split(maxsplit=1) for part in reply.headers["Content-Security-Policy"].split(";")
    )
    assert policy["default-src"] == "'self'"
    assert "unsafe" not in policy["script-src"]
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    scripts = re.findall(
        r"<script(?![^>]*(?:src=|application/json))[^>]*>(.*?)</script>", reply.text, re.S
    )
    assert scripts
    for script in scripts:
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        assert f"'sha256-{digest}'" in policy["script-src"]


def test_a_body_past_its_limit_is_refused_unread(site, monkeypatch):
    monkeypatch.setattr(access, "MAX_REQUEST_BYTES", 10)
    client = site.client()
    assert client.post("/_dash-update-component", data=b" " * 11).status_code == 413
    assert upload(client).status_code == 200

    monkeypatch.setattr(access, "MAX_UPLOAD_BYTES", len(AD))
    reply = upload(client)
    assert (reply.status_code, "limit" in reply.text) == (413, True)
