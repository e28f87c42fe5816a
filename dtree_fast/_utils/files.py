"""Writing a file so that a failure leaves the earlier one whole."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from secrets import token_hex
from typing import Any


def replace_file(path: str | os.PathLike[str], *pieces: Any) -> None:
    """Make `path` hold these pieces of bytes, one after another.

    An existing file keeps its owner, permissions and links, and a read-only one is refused.
    """
    target = Path(path).resolve()  # Write through a symbolic link, as `open` would.
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot save to '{os.fspath(path)}', which is not a regular file.")
    try:
        if not target.exists():
            _write_and_rename(target, pieces)
        # A rename ignores the file's own permissions, and so does the superuser.
        elif not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
            raise PermissionError(errno.EACCES, "The file is read-only")
        elif target.stat().st_nlink > 1:  # A rename would leave its other names behind.
            _overwrite(target, pieces)
        else:
            try:
                _write_and_rename(target, pieces)
            except PermissionError:  # We may write the file, but not its folder or as its owner.
                _overwrite(target, pieces)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _write_and_rename(target: Path, pieces: Sequence[Any]) -> None:
    draft = target.with_name(f".{token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                old, new = target.stat(), draft.stat()
                if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                    os.chown(draft, old.st_uid, old.st_gid)
                shutil.copystat(target, draft)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _overwrite(target: Path, pieces: Sequence[Any]) -> None:
    """Write in place. The file is cut to length last, so its old bytes still fit on a full disk."""

    def write(content: Sequence[Any]) -> None:
        with open(target, "r+b") as file:
            file.writelines(content)
            file.flush()
            os.fsync(file.fileno())
            file.truncate()

    old = target.read_bytes()
    try:
        write(pieces)
    except BaseException:
        write([old])
        raise
