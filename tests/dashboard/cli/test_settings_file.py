"""`serve --settings`, and the files that are read again."""

import json

import click
import pytest

from caraway.errors import InputError
from dashboard.cli.options import options_of
from dashboard.cli.settings_file import settings_option
from dashboard.context.watched import Watched
from dashboard.http.settings import ServeSettings
from tests.dashboard.pages.reading import refresh_request
from tests.serving import ONE_POOL, Server, fetch, wait_until

RULE = '[[rule]]\nid = "{}"\nkind = "schedd"\nmetric = "JobsSubmitted"\nabove = 1\n'


@pytest.fixture
def read(tmp_path):
    @click.command()
    @settings_option(ServeSettings)
    @options_of(ServeSettings)
    def command(settings):
        return settings

    def read(text, *options):
        (file := tmp_path / "caraway.toml").write_bytes(text.encode())
        return command.main([*options, "--settings", str(file)], standalone_mode=False)

    return read


def test_the_file_gives_what_the_same_options_give(read, tmp_path):
    text = (
        '\ufeffPool = "cm1,cm2"\r\njobs = true\r\nport = 81\nretention = "2d"\ninterval = 5\n'
        'vary = ["A=1,2", "B=3"]\nalerts = ["a.toml", "/etc/b.toml"]\nurl-prefix = "/c"\n'
        'scenario = "campus"\ndata = "postgresql://db/x"\nvia = "Direct"\nboards = ""\n'
    )
    options = (
        "--pool cm1,cm2 --jobs --port 81 --retention 2d --interval 5 --vary A=1,2 --vary B=3"
        f" --alerts {tmp_path}/a.toml --alerts /etc/b.toml --url-prefix /c --scenario campus"
        " --data postgresql://db/x --via direct"
    )
    assert read(text) == read("jobs = false", *options.split())
    assert (read(text).pool, read(text).retention) == (("cm1,cm2",), 172_800)


def test_the_command_line_wins_over_the_environment_and_that_over_the_file(read, monkeypatch):
    monkeypatch.setenv("CARAWAY_PORT", "2")
    monkeypatch.setenv("CARAWAY_POOL", "second")
    found = read('port = 1\npool = ["first"]\nseed = 7', "--pool", "third")
    assert (found.port, found.pool, found.seed) == (2, ("third",), 7)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('url_prefix = "/c"', "unknown key 'url_prefix'; did you mean url-prefix?"),
        ("port = 70000", "port: 70000 is not in the range"),
        ("port = [1, 2]", "port is .*; give a number, or text in quotes"),
        ('jobs = "sometimes"', "jobs is 'sometimes'; give true or false"),
        ('retention = "long"', "retention: .*long"),
        ("pool = cm.example.org", "a settings file is TOML"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, line, message):
    with pytest.raises(InputError, match=f"caraway.toml:2: .*{message}"):
        read(f"seed = 1\n{line}\n")


def test_a_file_that_is_still_being_written_is_not_taken_up(tmp_path):
    (file := tmp_path / "file").write_text("old")
    watched, seen = Watched([str(file)], file.read_text), []
    watched.listeners.append(seen.append)
    for text in ("n", "new one"):
        file.write_text(text)
        watched.check()
    for _ in range(3):
        watched.check()
    assert seen == ["new one"]


def drawn(server, address):
    headers = server.signed_in | {"Content-Type": "application/json"}
    body = json.dumps(refresh_request(address)).encode()
    return fetch(f"{server.url}_dash-update-component", headers, body).text


def test_a_server_takes_up_a_good_edit_of_its_alerts_and_outlasts_a_bad_one(tmp_path):
    (alerts := tmp_path / "alerts.toml").write_text(RULE.format("first"))
    (tmp_path / "caraway.toml").write_text('alerts = "alerts.toml"\ninterval = 60\n')
    with Server(*ONE_POOL, "--settings", tmp_path / "caraway.toml") as server:
        wait_until(lambda: "added first" in server.log, "the rule")
        alerts.write_text("[[rule]\n")
        wait_until(lambda: "The last good version stays in force" in server.log, "a warning")
        assert "alerts.toml:1" in drawn(server, "/overview")
        assert "first" in drawn(server, "/alerts")
        alerts.write_text(RULE.format("second"))
        wait_until(lambda: "added second" in server.log, "the new rule")
        assert "alerts.toml:1" not in drawn(server, "/alerts?utc=1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('user-header = "X-User"', "needs --password-file"),
        ('user-header = "X-User"\npublic = true', "needs --password-file"),
        ('user-header = "REMOTE_USER"\npassword-file = "p"', "use letters, digits and -"),
        ('admins = "ann"\npassword-file = "p"', "--admins needs --user-header"),
    ],
)
def test_a_header_that_anybody_could_send_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
