"""`caraway notify`: a test notice to each receiver of an alerts file."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import click

from caraway.api.site_files import load_alerts
from caraway.errors import InputError
from dashboard.cli.options import alerts_option, data_option
from dashboard.cli.reading import reading

if TYPE_CHECKING:
    from caraway.alerts.receivers import Receiver


@click.command(options_metavar="--alerts FILE [OPTIONS]")
@alerts_option
@data_option
def notify(alerts: tuple[str, ...], data: str) -> int:
    """Send a test notice to every receiver of an alerts file.

    The exit status is 1 if any of them did not take it.
    """
    from caraway.alerts.notices import send_test

    if not alerts:
        raise click.UsageError("Give --alerts FILE")
    with reading(data) as context:
        settings = load_alerts(alerts, context.store_if_any())
    receivers = [*settings.receivers, *(each.receiver for each in settings.reports)]
    if not receivers:
        raise InputError(f"{', '.join(alerts)}: nobody to notify; add a [[notify]] with a url")

    def test(receiver: "Receiver") -> str:
        return send_test(receiver, time.time(), is_for_reports=receiver not in settings.receivers)

    with ThreadPoolExecutor(len(receivers)) as threads:
        errors = list(threads.map(test, receivers))
    for receiver, error in zip(receivers, errors, strict=True):
        click.echo(f"{receiver.name}: {f'failed: {error}' if error else 'sent'}")
    return int(any(errors))
