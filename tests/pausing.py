"""Ctrl-Z and `fg`, which cut a write to a full pipe short."""

import os
import signal


def read_with_pauses(process):
    """All of its output, which must be well over what a pipe holds."""
    parts = []
    for _ in range(10):
        parts.append(process.stdout.read(10_000))
        process.send_signal(signal.SIGSTOP)
        _, status = os.waitpid(process.pid, os.WUNTRACED)
        assert os.WIFSTOPPED(status)
        process.send_signal(signal.SIGCONT)
    return b"".join([*parts, process.stdout.read()])
