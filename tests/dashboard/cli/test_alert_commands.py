"""`--alerts` in `check`, `notify` and `serve`."""

import json

import pytest

from dashboard.cli.main import run
from tests.caraway.alerts.watching import IDLE_RULE, notify
from tests.receivers import SECRET, MailServer, Webhook
from tests.serving import ONE_POOL, ONE_POOL_NAME, Server, wait_until

AD = 'MyType = "Scheduler"\nName = "submit"\nMyCurrentTime = 1780315200\nTotalIdleJobs = 500\n'


@pytest.fixture
def alerts(tmp_path):
    """Writes an alerts file, and gives the options that name it and a store."""

    def write(text):
        (tmp_path / "alerts.toml").write_text(text)
        return ["--alerts", str(tmp_path / "alerts.toml"), "--data", str(tmp_path / "data")]

    return write


def test_check_judges_the_rules_of_a_file_and_notifies_nobody(alerts, tmp_path, capsys):
    (tmp_path / "ads").write_text(AD)
    run(["import", str(tmp_path / "ads"), "--pool", "p", "--data", str(tmp_path / "data")])
    capsys.readouterr()
    with Webhook() as webhook:
        options = alerts(IDLE_RULE + 'severity = "critical"\n' + notify(webhook.url))
        assert run(["check", "--pool", "p", "--json", *options]) == 2
    [finding] = json.loads(capsys.readouterr().out)
    assert (finding["id"], finding["name"], webhook.received) == ("many-idle", "submit", [])


@pytest.mark.parametrize(
    ("command", "status"), [(["serve", "--port", "0"], 1), (["check", "--all"], 3), (["notify"], 1)]
)
def test_a_bad_file_stops_every_command_with_its_line(alerts, capsys, command, status):
    assert run([*command, *alerts(IDLE_RULE.replace("Idle", "Lazy"))]) == status
    [message] = capsys.readouterr().err.splitlines()
    assert "alerts.toml:4: rule 1: unknown schedd metric 'TotalLazyJobs'" in message


def test_notify_tries_every_receiver_and_says_which_failed(alerts, capsys):
    with Webhook() as working, Webhook() as broken, MailServer() as mail:
        broken.status = 404
        assert (
            run(["notify", *alerts("".join(notify(r.url) for r in (broken, working, mail)))]) == 1
        )
    assert capsys.readouterr().out.splitlines() == [
        "json 1: failed: Failed to send JSON POST notification: Page not found., error=404",
        "json 2: sent",
        "mailto 1: sent",
    ]
    assert working.titles == [mail.received[0]["Subject"]] == ["[test] A notice from Caraway"]


@pytest.mark.parametrize("url", ["example.org", f"https://me:{SECRET}@example.org/", "http://a/?b"])
def test_an_external_address_must_be_a_plain_one(capsys, url):
    assert run(["serve", "--external-url", url]) == 1
    assert "is not a plain web address" in capsys.readouterr().err


@pytest.mark.long
def test_a_notice_outlives_a_kill_and_links_to_the_external_address(alerts, tmp_path):
    rule = '[[rule]]\nid = "busy"\nkind = "schedd"\nmetric = "JobsSubmitted"\nabove = 0\n'
    with Webhook() as webhook:
        options = alerts(rule + notify(webhook.url, f'pools = ["{ONE_POOL_NAME}"]'))[:2]
        options += [*ONE_POOL, "--external-url", "https://example.org"]
        webhook.status = 503
        with Server(*options, data=tmp_path / "data", prefix="/condor/") as server:
            wait_until(lambda: "error=503" in server.log, "a failed notice")
            assert SECRET not in server.log
            server.process.kill()
        webhook.status = 200
        with Server(*options, data=tmp_path / "data"):
            [notice] = wait_until(lambda: webhook.received, "the notice")
    assert "(simulated)" in notice["title"]
    assert "\nhttps://example.org/condor/schedulers?pool=sim:" in notice["message"]
