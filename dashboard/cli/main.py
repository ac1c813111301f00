"""The `caraway` command. Each subcommand loads pandas and Dash only once it is run."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

import click

from caraway.api.reader import COMMANDS
from caraway.errors import CarawayError
from dashboard.cli.backtest import backtest
from dashboard.cli.check import COULD_NOT_CHECK, check, report_unknown
from dashboard.cli.output import buffer_stdout, say
from dashboard.cli.reading import csv_command, list_, why
from dashboard.cli.sending import notify, report
from dashboard.cli.serve import serve
from dashboard.cli.simulated import compare, simulate
from dashboard.cli.stored import backup, delete, import_, restore

# Loading libraries and reading ads make many objects and no garbage, so look for it less often.
GC_THRESHOLD = 50_000

_HELP = ("-h", "--help")
# Any other flag that comes first is meant for `serve`.
_OWN_FLAGS = (*_HELP, "--version")

# A command that gives rows prints CSV, unless it is named here.
_OWN_OUTPUT = {"list": list_, "why": why, "check": check}
_READING = [_OWN_OUTPUT.get(name) or csv_command(each) for name, each in COMMANDS.items()]
_COMMANDS = [
    serve,
    simulate,
    compare,
    backtest,
    import_,
    *_READING,
    report,
    notify,
    delete,
    backup,
    restore,
]


@click.group(
    "caraway",
    commands=_COMMANDS,
    context_settings={"help_option_names": _HELP, "max_content_width": 100},
)
@click.version_option(package_name="caraway")
def cli() -> None:
    """A web console for HTCondor pools, with a simulated pool to try settings on.

    `caraway` alone is `caraway serve`. Durations are 90, 90s, 10m, 2h or 7d. Any option can be
    set in the environment: --data is CARAWAY_DATA, and ";" separates the values of an option
    that may be repeated. An option given twice is used twice; where it cannot be, the last wins
    and a warning says so.
    """


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. A user's mistake is reported in one line."""
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in _OWN_FLAGS):
        arguments = ["serve", *arguments]
    try:
        return cli.main(list(arguments), "caraway", standalone_mode=False) or 0
    except click.Abort:
        # A signal is how a server is meant to end.
        message, status = "interrupted", 0 if arguments[0] == "serve" else 128 + signal.SIGINT
    except (click.UsageError, CarawayError, OSError, MemoryError) as error:
        message = " ".join(_explain(error).split())
        status = 2 if isinstance(error, click.UsageError) else 1
        say(f"caraway: {message}")
    except Exception as error:
        traceback.print_exc()
        message, status = f"Caraway failed with {type(error).__name__}", 1
    if arguments[0] == "check":
        # To a monitoring system, 1 and 2 would be findings.
        report_unknown(message)
        return COULD_NOT_CHECK
    return status


def _explain(error: Exception) -> str:
    if isinstance(error, click.UsageError):
        message = error.format_message()
        message += "" if message.rstrip(")").endswith((".", "?")) else "."
        return f"{message} See `{error.ctx.command_path if error.ctx else 'caraway'} --help`."
    if isinstance(error, MemoryError):
        return "out of memory; try a shorter run, a narrower range or smaller file"
    if isinstance(error, CarawayError) and error.option:
        return f"{error} (see --{error.option})"
    return str(error)


def main() -> NoReturn:
    gc.set_threshold(GC_THRESHOLD)
    # Arrow's own allocator holds on to what an import or a page has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # A request waits for the GIL many times, and by default 5 ms each while a pool is simulated.
    sys.setswitchinterval(0.001)
    # By default SIGTERM skips all cleaning up, which would leave workers and temporary files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Workers are started with `python -c`, which would import from the working folder first.
    os.environ["PYTHONSAFEPATH"] = "1"
    buffer_stdout()
    sys.exit(run(sys.argv[1:]))
