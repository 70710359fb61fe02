"""Runs queued calls in a child process, so that one that crashes takes no other with it.

Calls and their outcomes are files in a queue folder: they outlive any launcher's failure.
"""

import os
import pickle
import sys
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import cloudpickle

from retest.app.faults import Failure, full_disk
from retest.utils.atomic import atomically
from retest.utils.cores import threads_within_allocation
from retest.utils.processes import process_pool


class Worker:
    """Keeps its child from call to call, and starts another after a crash."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._child: Any = None

    def work(self, queue: Path, numbers: Iterable[int], *, shared: bool = False) -> None:
        """Run the numbered calls. If they are `shared`, skip those that another worker took."""
        for number in numbers:
            if shared and not _take(queue / f"{number}.taken"):
                continue
            self._child = self._child or process_pool(1)
            try:
                self._child.submit(_call, queue, number, self._directory).result()
            except BrokenExecutor as error:
                cause = "The job's process died: it crashed, or was killed for lack of memory."
                _report(queue, number, Failure("error", cause, str(error)))
                self.close()
            except BaseException:
                self.close()  # before its queue is removed
                raise

    def close(self) -> None:
        if self._child:
            feeder = self._child._call_queue._thread
            self._child.shutdown(kill_workers=sys.exception() is not None)
            feeder.join(5)  # loky leaves it running, and an exit just then warns of semaphores
            self._child = None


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
        if full := full_disk(error):
            raise full from None  # no later call could be saved either
        _report(queue, number, Failure.of(error))


def _report(queue: Path, number: int, returned: Any) -> None:
    with atomically(queue / f"{number}.done") as partial:
        partial.write_bytes(cloudpickle.dumps(returned))
