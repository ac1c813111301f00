"""Reports by mail: now, and once for each month."""

from caraway.alerts.alerts_file import read_alerts
from caraway.api.site_files import load_billing
from caraway.reports.mailing import CATCHING_UP_SECONDS, RETRY_SECONDS, MonthlyReports
from caraway.store import StoreError
from caraway.text.source import Source
from dashboard.cli.main import run as run_command
from tests.caraway.reports import campus
from tests.caraway.reports.campus import ADS, MARKUP, NOVEMBER, at, hours, table_of
from tests.caraway.store.jobs.examples import add, job, run
from tests.caraway.store.records import DAY, HOUR
from tests.collectors.sampling import Clock
from tests.receivers import SECRET, MailServer, Webhook


def receivers(*urls, more=""):
    text = "".join(f'[[report]]\nurl = "{url}"\n{more}\n' for url in urls)
    settings = read_alerts([Source("alerts.toml", text)])
    assert not settings.receivers
    return settings.reports


def test_a_report_is_mailed_now(filled, accounts, capfd):
    with MailServer() as mail:
        options = [
            "report",
            "--pool",
            "p",
            "--data",
            filled.description,
            "--accounts",
            str(accounts),
        ]
        to_two = ["--mail", f"{mail.url},gone@example.org"]
        assert run_command([*options, "--month", "2020-01", *to_two]) == 1
        assert "nothing was sent" in capfd.readouterr().err
        assert run_command([*options, "--month", "2026-11", *to_two]) == 1
    out, err = capfd.readouterr()
    assert (out, "1 of 2: sent" in err, "2 of 2: failed" in err) == ("", True, True)
    [message] = mail.received
    assert message["Subject"] == "Usage of p, November 2026"
    assert MARKUP in message.get_body(["plain"]).get_content()
    assert not (body := message.get_body(["html"])) or "<script" not in body.get_content()
    [file] = message.iter_attachments()
    assert (file.get_filename(), file.get_content_type()) == ("report-p-2026-11.html", "text/html")
    rows = table_of(file.get_payload(decode=True).decode(), "usage")
    assert rows["Total"]["Core-hours"] == f"{hours(ADS, *NOVEMBER):,.0f}"


def test_each_month_is_sent_once_across_restarts_and_failures(store, accounts, caplog):
    campus.fill(store)
    billing = load_billing(accounts, ())
    with MailServer() as mail, Webhook() as hook:

        def restart_at(time, *urls):
            MonthlyReports(store, lambda: at(time)).send_due(receivers(*urls), billing)

        for time in ("2026-11-20", "2026-11-21", "2026-12-01 00:30"):
            restart_at(time, mail.url)
        assert len(mail.received) == 1
        hook.status, clock = 500, Clock(at("2026-12-01 01:00"))
        server, both = MonthlyReports(store, clock), receivers(hook.url, mail.url)
        for seconds, taken in ((0, 0), (10, 0), (RETRY_SECONDS, 1), (RETRY_SECONDS, 1)):
            clock.now += seconds
            server.send_due(both, billing)
            assert len(hook.received) == taken
            hook.status = 200
        # The clock steps back, and then on to a month of which only a part was imported.
        for time in ("2026-12-02", "2026-11-05", "2027-01-02"):
            restart_at(time, mail.url)
    assert [each["Subject"][12:] for each in mail.received] == ["October 2026", "November 2026"]
    assert hook.titles == ["Usage of p, November 2026"]
    assert "trying again" in caplog.text
    assert SECRET not in caplog.text


def test_a_live_pool_catches_up_first_and_a_full_store_repeats_nothing(store, monkeypatch):
    add(store, job(1, run(0, 32 * DAY)), job(2, run(0, HOUR), submitter="bob@x"))
    clock = Clock(at("2026-02-03"))

    def full(*_):
        raise StoreError("the disk is full")

    with Webhook() as hook:
        server, own = MonthlyReports(store, clock), receivers(hook.url, more='user = "bob"')
        server.send_due(own, load_billing(None, ()))
        assert not hook.received
        monkeypatch.setattr(store, "put", full)
        for seconds in (CATCHING_UP_SECONDS, RETRY_SECONDS):
            clock.now += seconds
            server.send_due(own, load_billing(None, "core=2"))
    [notice] = hook.received
    assert notice["message"].startswith("1 job of bob used 1 core-hour, at a cost of 2.00.")
