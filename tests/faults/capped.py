"""Commands in a process that has little memory and processor time."""

import contextlib
import io
import os
import resource

MEMORY_BYTES = 2**30
CPU_SECONDS = 60


def cap():
    # Each thread of the linear algebra library reserves memory of its own.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def run_in(folder, arguments):
    """The exit status, and what went to standard error."""
    from dashboard.cli.main import run

    with contextlib.chdir(folder), contextlib.redirect_stderr(io.StringIO()) as errors:
        return run(arguments), errors.getvalue()
