"""`caraway report` and `notify`: the commands that can send to a receiver."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import click

from caraway.api.report import Report
from caraway.api.site_files import load_alerts
from caraway.errors import InputError, about_option
from dashboard.cli.options import alerts_option, data_option, option, options_of
from dashboard.cli.output import say, say_notes, write_chunks
from dashboard.cli.reading import reading

if TYPE_CHECKING:
    from caraway.alerts.receivers import Receiver


@click.command(help=Report.__doc__)
@options_of(Report)
@option(
    "--mail",
    metavar="URL",
    help="Send it instead, to such as mailto://HOST:25?from=ADDRESS&to=ADDRESS.",
)
@data_option
def report(command: Report, mail: str | None, data: str) -> int:
    from caraway.alerts.receivers import DeliveryError, Receiver, load_services
    from caraway.reports.mailing import send_report
    from caraway.reports.page import report_html
    from caraway.reports.wording import Wording

    with about_option("mail"):
        services = load_services(mail) if mail else []
    with reading(data) as context:
        figures = command.figures(context)
    if mail and not figures.by_submitter.rows:
        raise InputError(f"nothing was sent, because {'; '.join(figures.by_submitter.notes)}")
    say_notes(Wording(figures).caveats())
    if not mail:
        write_chunks([report_html(figures).encode()])
    status = 0
    for number, service in enumerate(services, 1):
        name = f"recipient {number} of {len(services)}"
        try:
            send_report(Receiver(name, mail or "", service), figures)
            say(f"{name}: sent")
        except DeliveryError as error:
            say(f"{name}: failed: {error}")
            status = 1
    return status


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
