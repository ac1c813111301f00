"""Who can see a live pool's jobs: another account on the host, and the pool's own users."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlencode

import pytest

from dashboard.pages.menu import PAGES
from tests.dashboard.http.test_users_behind_nginx import basic
from tests.dashboard.pages.reading import refresh_request
from tests.serving import Server, fetch, need_program, wait_until

# It need not be in the password file to own a process.
OTHER_ACCOUNT = 54_321
ROUTES = "api/jobs", "api/why", "api/usage", "api/check", "api/workflows", "api/events", "jobs.csv"


def submit(pool):
    """The clusters of each user: a job that ends, one that is held and one that can never run."""
    requests = "arguments = 1", "hold = true", "request_cpus = 999"
    return {
        user: [pool.submit(f"{each}\nbatch_name = {user}-work\nqueue", user) for each in requests]
        for user in ("zelda", "quentin")
    }


def wait_for_jobs(server, pool):
    def are_stored():
        reply = server.get(f"api/why?pool={pool.address}")
        return reply.status == 200 and len(reply.json()) >= 4

    wait_until(are_stored, "the queue to be read", 180)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another account")
def test_another_account_on_the_host_reads_and_changes_nothing(pool):
    def as_other(*command):
        ids = {"user": OTHER_ACCOUNT, "group": OTHER_ACCOUNT, "extra_groups": []}
        return subprocess.run(command, capture_output=True, text=True, cwd="/", env={}, **ids)

    def ask(path, body=None):
        posted = ["-H", "Content-Type: application/json", "-d", json.dumps(body)] if body else []
        done = as_other(need_program("curl"), "-sw", " %{http_code}", *posted, server.url + path)
        return done.stdout.rsplit(" ", 1)

    submit(pool)
    options, name = ("--pool", pool.address, "--jobs", "--interval", "2s"), pool.address
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        data = Path(folder) / "data"
        with Server(*options, data=data, env=pool.environment()) as server:
            wait_for_jobs(server, pool)
            assert as_other("/bin/ls", folder).stdout == "data\n"
            for file in data.rglob("*"):
                assert "Permission denied" in as_other("/bin/cat", file).stderr
            assert "Permission denied" in as_other("/bin/touch", data / "new").stderr
            for path in (*ROUTES, "export.csv", "metrics", f"ads/{name}/submitter"):
                assert ask(f"{path}?pool={name}")[1] == "401", path
            assert ask("api/list")[1] == ask("upload", {"pool": name})[1] == "401"
            for page in PAGES:
                text, status = ask("_dash-update-component", refresh_request(f"/{page}"))
                assert (status, "zelda" in text, name in text) == ("200", False, False), page
            for page, form in (("alerts", "silence"), ("overview", "thresholds")):
                body = {"form": form, "fields": {"pool": name, "text": ""}, "viewer": {}}
                text, _ = ask("form", body | {"pathname": f"/{page}", "search": ""})
                assert "you are a guest" in text
            assert " by " not in server.get(f"events.csv?pool={name}").text


def test_a_user_is_given_their_own_jobs_by_the_schedd_and_by_the_store(pool, tmp_path):
    def drawn(address):
        headers = zelda | {"Content-Type": "application/json"}
        body = json.dumps(refresh_request(address)).encode()
        return fetch(f"{server.url}_dash-update-component", headers, body).text

    clusters, zelda = submit(pool), basic("proxy", "seeds") | {"X-User": "zelda@test"}
    (tmp_path / "password").write_text("seeds")
    (tmp_path / "caraway.toml").write_text(
        f'pool = "{pool.address}"\njobs = true\ninterval = 2\nvia = "direct"\n'
        'password-file = "password"\nuser-header = "X-User"\n'
    )
    with Server("--settings", tmp_path / "caraway.toml", env=pool.environment()) as server:
        wait_for_jobs(server, pool)
        query = urlencode({"pool": pool.address})
        causes = {row["cause"] for row in fetch(f"{server.url}api/why?{query}", zelda).json()}
        assert causes >= {"held", "too-large"}
        # The page of one job asks the schedd itself.
        assert "999 cores" in drawn(f"/jobs?{query}&job={clusters['zelda'][2]}.0")
        seen = {"job": drawn(f"/jobs?{query}&job={clusters['quentin'][2]}.0")}
        assert "999 cores" not in seen["job"]
        seen |= {page: drawn(f"/{page}?{query}") for page in PAGES}
        kinds = "schedd", "negotiator", "collector", "submitter", "accounting", "slots"
        paths = *ROUTES, "api/list", "api/profile", *(f"ads/{pool.address}/{k}" for k in kinds)
        seen |= {path: fetch(f"{server.url}{path}?{query}", zelda).text for path in paths}
        assert [place for place, text in seen.items() if "quentin" in text] == []
        assert "zelda-work" in seen["my-jobs"]
