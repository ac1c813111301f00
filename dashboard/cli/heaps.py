"""glibc gives threads heaps of their own, and each keeps what a large page has freed."""

import ctypes
import os
import platform

TRIM_SECONDS = 10

# From glibc's malloc.h.
_M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share() -> None:
    if _GLIBC and "MALLOC_ARENA_MAX" not in os.environ:
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def trim() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
