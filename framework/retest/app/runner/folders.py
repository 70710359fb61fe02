"""Result folders. Nothing in one is ever overwritten or left half-written."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from retest.errors import InputError
from retest.io.records import RESULT, read_record, record_files, write_record
from retest.io.walking import RUNS_FOLDER
from retest.results.record import Record
from retest.utils.text import listing

REPORT, FIGURES, EARLIER, JOBS = "report.html", "figures", "earlier", "jobs"


@contextmanager
def claimed(out: Path | None, task: str) -> Iterator[Path]:
    """The folder `out`, or a new one, for this process alone. If it stays empty, it goes."""
    folder = out or _new_folder(task)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"out={folder} is a file. Name a folder.")
    made = not (out and folder.exists())
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=3):
            for leftover in folder.glob(".partial-*"):
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
            yield folder
    except Timeout:
        made = False
        raise InputError(f"Another retest is working in {folder}. Wait for it to end.") from None
    finally:
        if made and {path.name for path in folder.iterdir()} <= {".lock"}:
            shutil.rmtree(folder)


def earlier_record(folder: Path, resumable_task: str | None) -> Record | None:
    """The result already in a folder, if it is one that this run may carry on from."""
    if (folder / RESULT).exists():
        record = read_record(folder, tables=False)
        if record.task == resumable_task:
            return record
    elif resumable_task or not any((folder / n).exists() for n in (REPORT, "results.csv")):
        return None
    raise InputError(f"{folder} already holds a result, which is kept. Choose another out= folder.")


def save(folder: Path, record: Record) -> None:
    """Put a record in a folder that may hold other files, `result.json` last."""
    with _staged(folder, record) as staging:
        files = record_files(staging)
        if taken := [file.name for file in files if (folder / file.name).exists()]:
            raise InputError(f"{folder} already has {listing(taken)}. Choose another out= folder.")
        for file in files:
            file.rename(folder / file.name)


def supersede(folder: Path, record: Record) -> None:
    """Save a record, after moving the files that it would replace to `earlier/N`."""
    old = record_files(folder)[::-1] if (folder / RESULT).exists() else []
    old += [folder / name for name in (REPORT, *(f"{table}.csv" for table in record.tables))]
    old += [folder / name for name in (FIGURES, "arrays.npz")]
    if any(path.exists() for path in old):
        archive = next(p for n in count(1) if not (p := folder / EARLIER / str(n)).exists())
        archive.mkdir(parents=True)
        for path in old:
            with suppress(FileNotFoundError):
                path.rename(archive / path.name)
    save(folder, record)


def save_as_folder(folder: Path, record: Record) -> None:
    """Make a whole folder appear at once. If a twin of this job got there first, it stays."""
    with _staged(folder.parent, record) as staging:
        try:
            staging.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    if not (folder / RESULT).exists():  # a callback has put files of its own there
        save(folder, record)


@contextmanager
def _staged(parent: Path, record: Record) -> Iterator[Path]:
    staging = parent / f".partial-{uuid4().hex}"
    staging.mkdir(parents=True)
    try:
        write_record(staging, record)
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _new_folder(task: str) -> Path:
    stem = f"{datetime.now():%Y-%m-%d_%H%M%S}-{task.removeprefix('study.')}"
    number = 1
    while True:
        folder = Path(RUNS_FOLDER, stem if number == 1 else f"{stem}-{number}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            return folder
        if not folder.exists():
            raise InputError(f"{RUNS_FOLDER} is not a folder. Move it, or give out=.")
        number += 1
