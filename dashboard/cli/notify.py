"""`caraway notify`: a test notice to each receiver of an alerts file."""

import time
from concurrent.futures import ThreadPoolExecutor

import click

from caraway.api.site_files import load_alerts
from caraway.errors import InputError
from dashboard.cli.options import alerts_option, data_option
from dashboard.cli.reading import reading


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
        receivers = load_alerts(alerts, context.store_if_any()).receivers
    if not receivers:
        raise InputError(f"{', '.join(alerts)}: nobody to notify; add a [[notify]] with a url")
    with ThreadPoolExecutor(len(receivers)) as threads:
        errors = list(threads.map(lambda each: send_test(each, time.time()), receivers))
    for receiver, error in zip(receivers, errors, strict=True):
        click.echo(f"{receiver.name}: {f'failed: {error}' if error else 'sent'}")
    return int(any(errors))
