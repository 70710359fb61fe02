"""Content hashes of inputs."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from retest.errors import InputError
from retest.io.walking import visible_files
from retest.utils.progress import progress


def content_hash(path: Path) -> str:
    """SHA-256 of a file, or of the names and contents of the visible files under a folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if path.is_file():
        status = path.stat()
        times = status.st_ctime_ns, status.st_mtime_ns  # on Windows, ctime is the file's birth
        return _file_hash(path.absolute(), status.st_ino, status.st_size, *times)
    if not path.is_dir():
        raise InputError(f"{path} is not a regular file. Save the data to a file first.")
    return folder_hash(path, sorted(visible_files(path)))


def folder_hash(folder: Path, names: Iterable[str]) -> str:
    """SHA-256 of the names and contents of some files under a folder."""
    digest = hashlib.sha256()
    for name in progress(list(names), f"Hashing {folder.name}"):
        content = content_hash(folder / name) if (folder / name).is_file() else ""
        digest.update(os.fsencode(name) + b"\0" + content.encode())
    return digest.hexdigest()


@cache
def _file_hash(path: Path, *_state: int) -> str:
    """Read once for all the jobs of a sweep. Any write moves one of the times in `_state`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
