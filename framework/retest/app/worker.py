"""Runs queued calls in a child process, so that one that crashes takes no other with it.

Calls and their outcomes are files in a queue folder: they outlive any launcher's failure.
"""

import os
import pickle
import sys
import traceback
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cloudpickle

from retest.app import faults
from retest.app.secrets import redact
from retest.errors import InputError, NotApplicableError
from retest.utils.atomic import atomically
from retest.utils.cores import threads_within_allocation
from retest.utils.processes import process_pool


@dataclass(frozen=True)
class Failure:
    """Why a call gave no result."""

    kind: Literal["not applicable", "bad input", "error"]
    cause: str
    details: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, NotApplicableError):
            return cls("not applicable", redact(str(error)))
        if isinstance(error, InputError):
            return cls("bad input", redact(str(error)))
        if isinstance(error, MemoryError):
            return cls("bad input", faults.OUT_OF_MEMORY)
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, SystemExit):
            cause = faults.early_exit(error)
        return cls("error", redact(cause), redact("".join(traceback.format_exception(error))))


def work(queue: Path, numbers: Iterable[int], directory: Path, *, shared: bool) -> None:
    """Run the numbered calls. If they are `shared`, skip those that another worker took."""
    child = None
    try:
        for number in numbers:
            if shared and not _take(queue / f"{number}.taken"):
                continue
            child = child or process_pool(1)
            try:
                child.submit(_call, queue, number, directory).result()
            except BrokenExecutor as error:
                cause = "The job's process died: it crashed, or was killed for lack of memory."
                _report(queue, number, Failure("error", cause, str(error)))
                child.shutdown(kill_workers=True)
                child = None
    finally:
        if child:
            child.shutdown(kill_workers=sys.exception() is not None)


def outcome(queue: Path, number: int) -> Any:
    """What a call returned, or a `Failure`."""
    path = queue / f"{number}.done"
    if path.exists():
        return pickle.loads(path.read_bytes())
    return Failure("error", "The job did not finish: it was cancelled, or ran out of time.")


def _take(marker: Path) -> bool:
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _call(queue: Path, number: int, directory: Path) -> None:
    os.chdir(directory)
    try:
        function, argument = pickle.loads((queue / f"{number}.call").read_bytes())
        with threads_within_allocation():
            _report(queue, number, function(argument))
    except (Exception, SystemExit) as error:
        if full := faults.full_disk(error):
            raise full from None  # no later call could be saved either
        _report(queue, number, Failure.of(error))


def _report(queue: Path, number: int, returned: Any) -> None:
    with atomically(queue / f"{number}.done") as partial:
        partial.write_bytes(cloudpickle.dumps(returned))
