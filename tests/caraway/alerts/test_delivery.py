"""Notices on their way to real servers on loopback."""

import pytest

from caraway.alerts import delivery
from caraway.alerts.delivery import Courier, receiver_statuses
from caraway.alerts.outbox import waiting_counts
from caraway.store import StoreError
from tests.caraway.alerts.watching import IDLE_RULE, Watched, notify, settings_of
from tests.receivers import SECRET, MailServer, Webhook
from tests.serving import PATIENCE, free_port, wait_until

FIRED, RESOLVED = "[warning] cm.example.org: many-idle", "[resolved] cm.example.org: many-idle"


def courier_of(pool):
    return Courier(pool.store, settings_of(pool.text).receivers, pool.clock, pool.clock.monotonic)


def deliver(courier):
    courier.dispatch()
    courier.wait(PATIENCE)


def test_a_failing_receiver_is_shown_and_then_gets_everything_in_order(store, webhook, server_log):
    pool = Watched(store, IDLE_RULE + notify(webhook.url)).poll(500).poll(0, times=5)
    courier, webhook.status = courier_of(pool), 503
    deliver(courier)
    [status] = receiver_statuses(store)
    assert (status.failing_since, status.error) == (
        pool.clock(),
        "it answered with HTTP status 503",
    )
    webhook.status = 200
    deliver(courier)
    assert webhook.titles == []
    pool.clock.run(delivery.FIRST_RETRY_SECONDS)
    deliver(courier)
    assert webhook.titles == [FIRED, RESOLVED]
    assert [notice["type"] for notice in webhook.received] == ["warning", "success"]
    assert (waiting_counts(store), receiver_statuses(store)[0].error) == ({}, "")
    assert "receiver json 1: it answered with HTTP status 503" in server_log.getvalue()
    assert SECRET not in server_log.getvalue()
    assert "127.0.0.1" not in server_log.getvalue()


def test_notices_outlive_the_process_and_a_wrong_address(store, webhook):
    pool = Watched(store, IDLE_RULE + notify(f"json://127.0.0.1:{free_port()}/")).poll(500)
    deliver(courier_of(pool))
    assert "connection failed" in receiver_statuses(store)[0].error
    pool.restart(IDLE_RULE + notify(webhook.url))
    deliver(courier_of(pool.poll(500)))
    assert webhook.titles == [FIRED]


def test_a_receiver_that_hangs_holds_up_no_other(store, webhook):
    with Webhook() as hanging:
        hanging.answering.clear()
        pool = Watched(store, IDLE_RULE + notify(hanging.url) + notify(webhook.url)).poll(500)
        courier = courier_of(pool)
        courier.dispatch()
        wait_until(lambda: waiting_counts(store) == {"json 1": 1}, "the second receiver")
        assert (hanging.titles, webhook.titles) == ([], [FIRED])
        courier.dispatch()
        hanging.answering.set()
        courier.wait(PATIENCE)
        assert hanging.titles == [FIRED]


def test_a_send_that_hangs_is_given_up_and_only_a_few_are_left_behind(store, webhook, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_SEND_SECONDS", 0.01)
    webhook.answering.clear()
    pool = Watched(store, IDLE_RULE + notify(webhook.url)).poll(500)
    courier, errors = courier_of(pool), []
    for _ in range(delivery.MAX_HUNG_SENDS + 1):
        deliver(courier)
        errors.append(receiver_statuses(store)[0].error)
        pool.clock.run(delivery.MAX_RETRY_SECONDS)
    assert ["did not answer" in error for error in errors] == [True, True, True, False]
    assert waiting_counts(store) == {"json 1": 1}


def test_a_store_that_cannot_be_written_does_not_repeat_a_notice(store, webhook, monkeypatch):
    def full_disk():
        raise StoreError("the disk is full")

    courier = courier_of(Watched(store, IDLE_RULE + notify(webhook.url)).poll(500))
    with monkeypatch.context() as patch:
        patch.setattr(store, "writing", full_disk)
        deliver(courier)
        with pytest.raises(StoreError):
            courier.dispatch()
    deliver(courier)
    assert (webhook.titles, waiting_counts(store)) == ([FIRED], {})


@pytest.mark.parametrize("form", ["", "&format=html"])
def test_a_name_stays_text_in_a_mail(store, form):
    name = '<a href="http://example.org">x</a> @everyone'
    with MailServer() as server:
        pool = Watched(store, IDLE_RULE + notify(server.url + form)).poll({name: 500})
        deliver(courier_of(pool))
    [mail] = server.received
    assert mail["Subject"] == FIRED
    assert "<a href" in mail.get_body(["plain"]).get_content()
    for part in mail.walk():
        if part.get_content_maintype() == "text":
            text = part.get_content()
            assert "@everyone" not in text
            assert part.get_content_subtype() == "plain" or "<a href" not in text
