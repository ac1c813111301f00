"""Files and folders that only their owner can use, whatever the umask."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

FILE_MODE, FOLDER_MODE = 0o600, 0o700


def make_private_folder(folder: Path) -> None:
    """Make a folder and any missing parents. One that is there already keeps its mode."""
    if folder.is_dir():
        return
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(FOLDER_MODE, exist_ok=True)
    _restore_owner_rights(folder, FOLDER_MODE)


def create_private_file(path: Path) -> BinaryIO:
    """A new file, open for writing. Raises FileExistsError if the name is taken."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, FILE_MODE)
    _restore_owner_rights(path, FILE_MODE)
    return os.fdopen(descriptor, "wb")


def write_private_file(path: Path, data: bytes) -> None:
    """Make or replace a file. A reader, or a crash, finds the old contents or the new."""
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with create_private_file(draft) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def make_private(path: Path) -> bool:
    """Take away all that other accounts may do with a file or folder, if it is there.

    False if that is refused, as it is for someone else's file or on a read-only disk.
    """
    try:
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & (stat.S_IRWXG | stat.S_IRWXO):
            path.chmod(mode & stat.S_IRWXU)
    except FileNotFoundError:
        pass
    except OSError:
        return False
    return True


def _restore_owner_rights(path: Path, mode: int) -> None:
    """A umask may take even those. Some disks have no modes, and refuse to set one."""
    with suppress(PermissionError):
        path.chmod(mode)
