"""`caraway report`: printed, or mailed now."""

import click

from caraway.api.report import Report
from caraway.errors import InputError, about_option
from dashboard.cli.options import data_option, option, options_of
from dashboard.cli.output import say, say_notes, write_chunks
from dashboard.cli.reading import reading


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
