"""Notices on their way to real servers on loopback."""

import logging
import subprocess
import sys

import pytest

from caraway.alerts import delivery, receivers
from caraway.alerts.delivery import Dispatcher
from caraway.alerts.outbox import waiting_counts
from caraway.alerts.statuses import receiver_statuses
from caraway.store import StoreError
from tests.caraway.alerts.watching import IDLE_RULE, Watched, notify, settings_of
from tests.receivers import SECRET, MailServer, Webhook
from tests.serving import PATIENCE, ROOT, free_port, wait_until

FIRED, RESOLVED = "[warning] cm.example.org: many-idle", "[resolved] cm.example.org: many-idle"


def dispatcher_of(pool):
    settings = settings_of(pool.text, pool.store)
    return Dispatcher(pool.store, settings.receivers, pool.clock, pool.clock.monotonic)


def deliver(dispatcher):
    dispatcher.dispatch()
    dispatcher.wait(PATIENCE)


def test_a_failing_receiver_is_shown_and_then_gets_everything_in_order(store, webhook, server_log):
    pool = Watched(store, IDLE_RULE + notify(webhook.url)).poll(500).poll(0, times=5)
    dispatcher, webhook.status = dispatcher_of(pool), 503
    deliver(dispatcher)
    [status] = receiver_statuses(store)
    assert status.failing_since == pool.clock()
    assert status.error.endswith("error=503")
    webhook.status = 200
    deliver(dispatcher)
    assert webhook.titles == []
    pool.clock.run(delivery.FIRST_RETRY_SECONDS)
    deliver(dispatcher)
    assert webhook.titles == [FIRED, RESOLVED]
    assert [notice["type"] for notice in webhook.received] == ["warning", "success"]
    assert (waiting_counts(store), receiver_statuses(store)[0].error) == ({}, "")
    assert f"receiver json 1: {status.error}" in server_log.getvalue()
    assert SECRET not in server_log.getvalue()
    assert "127.0.0.1" not in server_log.getvalue()


def test_notices_outlive_the_process_and_a_wrong_address(store, webhook):
    pool = Watched(store, IDLE_RULE + notify(f"json://127.0.0.1:{free_port()}/")).poll(500)
    deliver(dispatcher_of(pool))
    assert "Connection error" in receiver_statuses(store)[0].error
    pool.restart(IDLE_RULE + notify(webhook.url))
    deliver(dispatcher_of(pool.poll(500)))
    assert webhook.titles == [FIRED]


def test_a_receiver_that_hangs_holds_up_no_other(store, webhook):
    with Webhook() as hanging:
        hanging.answering.clear()
        pool = Watched(store, IDLE_RULE + notify(hanging.url) + notify(webhook.url)).poll(500)
        dispatcher = dispatcher_of(pool)
        dispatcher.dispatch()
        wait_until(lambda: waiting_counts(store) == {"json 1": 1}, "the second receiver")
        assert (hanging.titles, webhook.titles) == ([], [FIRED])
        dispatcher.dispatch()
        hanging.answering.set()
        dispatcher.wait(PATIENCE)
        assert hanging.titles == [FIRED]


def test_a_send_that_hangs_is_given_up_and_only_a_few_are_left_behind(store, webhook, monkeypatch):
    monkeypatch.setattr(receivers, "MAX_SEND_SECONDS", 0.01)
    webhook.answering.clear()
    pool = Watched(store, IDLE_RULE + notify(webhook.url)).poll(500)
    dispatcher, errors = dispatcher_of(pool), []
    for _ in range(receivers.MAX_HUNG_SENDS + 1):
        deliver(dispatcher)
        errors.append(receiver_statuses(store)[0].error)
        pool.clock.run(delivery.MAX_RETRY_SECONDS)
    assert ["did not answer" in error for error in errors] == [True, True, True, False]
    assert waiting_counts(store) == {"json 1": 1}


def test_a_store_that_cannot_be_written_does_not_repeat_a_notice(store, webhook, monkeypatch):
    def full_disk():
        raise StoreError("the disk is full")

    dispatcher = dispatcher_of(Watched(store, IDLE_RULE + notify(webhook.url)).poll(500))
    with monkeypatch.context() as patch:
        patch.setattr(store, "writing", full_disk)
        deliver(dispatcher)
        with pytest.raises(StoreError):
            dispatcher.dispatch()
    deliver(dispatcher)
    assert (webhook.titles, waiting_counts(store)) == ([FIRED], {})


@pytest.mark.parametrize("form", ["", "&format=html"])
def test_a_name_stays_text_in_a_mail(store, form):
    name = '<a href="http://example.org">x</a> @everyone'
    with MailServer() as server:
        pool = Watched(store, IDLE_RULE + notify(server.url + form)).poll({name: 500})
        deliver(dispatcher_of(pool))
    [mail] = server.received
    assert mail["Subject"] == FIRED
    assert "<a href" in mail.get_body(["plain"]).get_content()
    for part in mail.walk():
        if part.get_content_maintype() == "text":
            text = part.get_content()
            assert "@everyone" not in text
            assert part.get_content_subtype() == "plain" or "<a href" not in text


@pytest.mark.parametrize("field", ["to", "cc", "bcc"])
def test_a_refused_recipient_neither_repeats_nor_blocks_the_others_mail(store, field):
    with MailServer() as server:
        url = server.url + ("," if field == "to" else f"&{field}=") + "gone@example.org"
        pool = Watched(store, IDLE_RULE + notify(url)).poll(500).poll(0, times=5)
        dispatcher = dispatcher_of(pool)
        for _ in range(3):
            deliver(dispatcher)
            pool.clock.run(delivery.MAX_RETRY_SECONDS)
    assert [mail["Subject"] for mail in server.received] == [FIRED, RESOLVED]
    [refused] = [status for status in receiver_statuses(store) if status.error]
    assert refused.place == "alerts.toml:7, recipient 2"
    assert "gone" not in refused.error


def test_a_notice_whose_text_is_refused_goes_without_it_and_blocks_no_other(store, webhook):
    webhook.refuses = lambda notice: "Since" in notice["message"]
    pool = Watched(store, IDLE_RULE + notify(webhook.url)).poll(500).poll(0, times=5)
    dispatcher = dispatcher_of(pool)
    for _ in range(delivery.FAILURES_BEFORE_SHORTENING + 1):
        deliver(dispatcher)
        pool.clock.run(delivery.MAX_RETRY_SECONDS)
    assert webhook.titles == [FIRED, RESOLVED]
    assert "schedulers?pool=" in webhook.received[0]["message"]


def test_a_notice_fits_discords_2000_characters_and_counts_what_it_leaves_out(
    store, webhook, monkeypatch
):
    url = f"discord://{'1' * 24}/{'t' * 64}"
    [receiver] = settings_of(notify(url)).receivers
    monkeypatch.setattr(type(receiver.service), "notify_url", webhook.http_address)
    pool = Watched(store, IDLE_RULE + notify(url)).poll({f"ap{n}": 500 for n in range(10)})
    deliver(dispatcher_of(pool))
    [text] = [message["content"] for message in webhook.received]
    assert len(text) <= 2000
    assert f"And {10 - text.count('is 500')} more: https://" in text


def test_pagerduty_has_an_incident_for_each_alert_and_resolves_that_one(
    store, webhook, monkeypatch
):
    url = "pagerduty://routingkey@apikey"
    [receiver] = settings_of(notify(url)).receivers
    addresses = sys.modules[type(receiver.service).__module__].PAGERDUTY_API_LOOKUP
    monkeypatch.setitem(addresses, "us", webhook.http_address)
    monkeypatch.setattr(type(receiver.service), "request_rate_per_sec", 0)
    pool = Watched(store, IDLE_RULE + notify(url)).poll({"a": 500, "b" * 500: 500})
    deliver(dispatcher_of(pool))
    pool.restart()
    pool.poll({"a": 0, "b" * 500: 500}, times=5).restart(notify(url))
    deliver(dispatcher_of(pool.poll(500)))
    first, second, last = webhook.received
    assert [each["event_action"] for each in webhook.received] == ["trigger", "trigger", "resolve"]
    assert last["dedup_key"] == first["dedup_key"] != second["dedup_key"]
    assert len(second["payload"]["summary"]) <= 1024


def test_other_users_of_urllib3_still_log(store, webhook, server_log):
    deliver(dispatcher_of(Watched(store, IDLE_RULE + notify(webhook.url)).poll(500)))
    logging.getLogger("urllib3.connectionpool").warning("of another request")
    assert server_log.getvalue().endswith("of another request\n")
    assert SECRET not in server_log.getvalue()


def test_a_failed_send_leaves_no_lock_that_would_hang_an_exit():
    nobody = notify(f"json://127.0.0.1:{free_port()}/")
    program = (
        "from caraway.alerts.alerts_file import Source, read_alerts\n"
        "from caraway.alerts.notices import send_test\n"
        f"[receiver] = read_alerts([Source('a', {nobody!r})]).receivers\n"
        "import gc; gc.disable()\n"
        "print([send_test(receiver, 0) for _ in range(2)])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, timeout=PATIENCE)
    assert b"Connection error" in printed
