"""The administrator's token, which is made at the first start and kept in a private file."""

import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from caraway.errors import InputError
from caraway.store.private_files import make_private_folder, write_private_file

FILE_NAME = "token"
# So that guessing it needs no limit on attempts.
MIN_LENGTH = 32


def load_token(folder: Path) -> str:
    path = folder / FILE_NAME
    if not path.exists():
        make_private_folder(folder)
        draft = path.with_name(f".{FILE_NAME}.{os.getpid()}")
        write_private_file(draft, f"{secrets.token_hex(24)}\n".encode())
        # Of two servers that start together, the second takes the token of the first.
        with suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    status = path.stat()
    if status.st_mode & 0o077 or status.st_uid != os.getuid():
        raise InputError(f"{path} is open to another account; delete it, and a new token is made")
    token = path.read_text(errors="replace").strip()
    if len(token) < MIN_LENGTH or not (token.isascii() and token.isalnum()):
        raise InputError(
            f"{path}: not a token of {MIN_LENGTH} or more letters and digits;"
            " delete it, and a new one is made"
        )
    return token


def make_log_private(descriptor: int) -> bool:
    """Before the token is printed, since `serve 2> FILE` makes a file that anyone can read.

    A socket is systemd's journal, whose readers are not Caraway's to choose.
    """
    try:
        mode = os.fstat(descriptor).st_mode
        if stat.S_ISREG(mode) and mode & 0o077:
            os.fchmod(descriptor, mode & 0o700)
    except OSError:
        return False
    return not stat.S_ISSOCK(mode)
