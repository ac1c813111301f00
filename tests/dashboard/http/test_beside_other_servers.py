"""The real command, behind a real nginx and scraped by a real Prometheus, all on loopback."""

import base64
import io
import json
import re
import socket
from urllib.parse import quote, urljoin

import psutil
import pytest
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from caraway.limits import MAX_UPLOAD_BYTES
from tests.dashboard.pages.reading import refresh_request
from tests.serving import (
    ONE_POOL,
    ONE_POOL_NAME,
    ROOT,
    Server,
    fetch,
    free_port,
    need_program,
    running,
    wait_until,
)

PASSWORD = "caraway seeds"
SIGNED_IN = {"Authorization": "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()}

NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{
        listen 127.0.0.1:{port};
        location / {{ return 418; }}
        {example}
    }}
}}
"""
PROMETHEUS = """
scrape_configs:
  - job_name: caraway
    scrape_interval: 1s
    metrics_path: /caraway/metrics
    basic_auth: {{username: prometheus, password: "{password}"}}
    static_configs: [{{targets: ["127.0.0.1:{port}"]}}]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    file = tmp_path_factory.mktemp("secret") / "password"
    file.write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    options = (*ONE_POOL, "--interval", "10", "--password-file", file)
    with Server(*options, prefix="/caraway/", ready=False) as server:
        wait_until(lambda: not server.get("healthz", SIGNED_IN).json()["catching_up"], "samples")
        yield server


@pytest.fixture(scope="module")
def proxied(server, tmp_path_factory):
    """The console's address behind nginx, set up with the example in deploy/."""
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    example = (ROOT / "deploy" / "nginx.conf").read_text().replace(":8050", f":{server.port}")
    (folder / "conf").write_text(NGINX.format(folder=folder, port=port, example=example))
    with running([need_program("nginx"), "-e", "stderr", "-c", folder / "conf"], folder / "log"):
        url = f"http://127.0.0.1:{port}/caraway/"
        wait_until(lambda: fetch(url), "nginx to start")
        yield url


def draw_page(url, path):
    """Ask for a page's content as the browser does, from a page at monitor.example.org."""
    site = {"Host": "monitor.example.org", "Origin": "http://monitor.example.org"}
    headers = SIGNED_IN | site | {"Content-Type": "application/json"}
    return fetch(
        url + "_dash-update-component", headers, json.dumps(refresh_request(path)).encode()
    )


def test_the_page_and_its_assets_come_through_the_proxy(proxied):
    assert fetch(proxied).status == 401
    page = fetch(proxied, SIGNED_IN)
    assets = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert len(assets) > 5
    for address in assets:
        reply = fetch(urljoin(proxied, address), SIGNED_IN)
        assert (reply.status, "html" in reply.headers["Content-Type"]) == (200, False), address


def test_links_and_downloads_keep_the_prefix(proxied):
    drawn = draw_page(proxied, "/caraway/compare")
    assert drawn.status == 200
    links = set(
        re.findall(r'"(?:href|src)":"([^"#?][^"]*)"', json.dumps(drawn.json(), separators=",:"))
    )
    assert len(links) > 7
    assert [link for link in links if not link.startswith("/caraway/")] == []
    download = next(link for link in links if "export.csv" in link)
    reply = fetch(urljoin(proxied, download), SIGNED_IN)
    assert reply.headers["Content-Type"].startswith("text/csv")
    assert ONE_POOL_NAME in reply.text


def test_an_upload_through_the_proxy_needs_the_password(proxied):
    ad = b'MyType = "Scheduler"\nName = "s"\nMyCurrentTime = 1780000000\nJobsSubmitted = 1\n\n'
    form = {"pool": "uploaded", "file": FileStorage(io.BytesIO(ad * 20_000), "schedd.ads")}
    boundary, body = encode_multipart(form)
    kind = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    assert fetch(proxied + "upload", kind, body).status == 401
    assert "Stored" in fetch(proxied + "upload", kind | SIGNED_IN, body).text


def test_it_listens_on_loopback_only(server):
    connections = psutil.Process(server.process.pid).net_connections()
    assert [c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


def test_an_outsize_body_is_refused_before_it_is_sent(server):
    head = f"POST /caraway/upload HTTP/1.1\r\nContent-Length: {2 * MAX_UPLOAD_BYTES}\r\n"
    head += f"Authorization: {SIGNED_IN['Authorization']}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(head.encode())
        assert b" 413 " in connection.recv(100)


def test_prometheus_scrapes_it(server, tmp_path):
    (tmp_path / "conf").write_text(PROMETHEUS.format(password=PASSWORD, port=server.port))
    address = f"127.0.0.1:{free_port()}"
    command = [
        need_program("prometheus"),
        f"--config.file={tmp_path / 'conf'}",
        f"--storage.tsdb.path={tmp_path / 'tsdb'}",
        f"--web.listen-address={address}",
    ]

    def scraped():
        query = quote('htcondor_schedd_jobs_submitted_total{origin="simulated"}')
        reply = fetch(f"http://{address}/api/v1/query?query={query}")
        return reply.status == 200 and reply.json()["data"]["result"]

    with running(command, tmp_path / "log"):
        [series] = wait_until(scraped, "a scrape")
    assert series["metric"]["pool"] == ONE_POOL_NAME
    # One job a second, since the start of the hour that was filled in.
    assert 3600 <= float(series["value"][1]) < 3900
