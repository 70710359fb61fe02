"""Content hashes of inputs."""

import hashlib
import os
from functools import cache
from pathlib import Path

from retest.errors import InputError

RUNS_FOLDER = "retest-runs"


def content_hash(path: Path) -> str:
    """SHA-256 of a file, or of the names and contents of the visible files under a folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if path.is_file():
        status = path.stat()
        return _file_hash(path.absolute(), status.st_ino, status.st_size, status.st_ctime_ns)
    if not path.is_dir():
        raise InputError(f"{path} is not a regular file. Save the data to a file first.")
    digest = hashlib.sha256()
    seen = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        real = os.path.realpath(folder)
        wanted = [name for name in subfolders if name[0] != "." and name != RUNS_FOLDER]
        subfolders[:] = [] if real in seen else sorted(wanted)
        seen.add(real)
        for child in sorted(Path(folder, name) for name in names if name[0] != "."):
            if child.is_file():
                digest.update(os.fsencode(child.relative_to(path)) + b"\0")
                digest.update(content_hash(child).encode())
    return digest.hexdigest()


@cache
def _file_hash(path: Path, *_state: int) -> str:
    """Read once for all the jobs of a sweep. Any write moves the change time, in `_state`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
