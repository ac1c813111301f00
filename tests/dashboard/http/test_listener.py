"""What the port answers while the rest of Caraway is still loading."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from flask import Response

from dashboard.http.access import Access
from dashboard.http.listener import Listener
from tests.serving import fetch, wait_until


def listening(prefix="/", **access):
    return Listener("127.0.0.1", 0, Access(**access), prefix)


def scripts(html):
    return re.findall(r'<script[^>]* src="([^"]+)"', html)


@pytest.mark.parametrize("prefix", ["/", "/caraway/"])
def test_the_page_and_its_scripts_are_served_at_once(prefix):
    with listening(prefix) as listener:
        page = fetch(listener.address)
        assert page.status == 200
        assert "script-src 'self'" in page.headers["Content-Security-Policy"]
        assert any("dash_ag_grid" in path for path in scripts(page.text))
        host = listener.address.removesuffix(prefix)
        assert {fetch(host + path).status for path in scripts(page.text)} == {200}


def test_the_password_is_asked_for_from_the_start():
    with listening(password="sesame") as listener:
        assert fetch(listener.address).status == 401


def waiting_request(listener, threads):
    reply = threads.submit(fetch, f"{listener.address}healthz")
    wait_until(lambda: any(c.requests for c in listener._connections._channels()), "the request")
    assert not reply.done()
    return reply


def test_any_other_request_waits_for_the_application():
    with ThreadPoolExecutor() as threads, listening() as listener:
        reply = waiting_request(listener, threads)
        threads.submit(listener.serve, Response("ready"))
        assert reply.result().text == "ready"
        assert fetch(listener.address).text == "ready"


def test_a_start_that_fails_leaves_no_request_waiting():
    with ThreadPoolExecutor() as threads:
        with listening() as listener:
            reply = waiting_request(listener, threads)
        assert reply.result().status == 503


def test_listening_needs_none_of_the_slow_libraries():
    code = "import sys, dashboard.http.listener; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "dash" in loaded
    assert not {"pandas", "numpy", "sqlalchemy"} & set(loaded)
