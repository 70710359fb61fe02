"""Logs one result in MLflow, whose import takes longer than most tasks.

The command starts a process for that at once, which then waits to be told what to log.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from retest.app import console, secrets
from retest.errors import InputError
from retest.utils.collector import collecting_rarely
from retest.utils.progress import showing_progress

if TYPE_CHECKING:
    from retest.app.tracking.settings import Tracking

_waiting: ContextVar["subprocess.Popen[bytes] | None"] = ContextVar("tracker", default=None)


@contextmanager
def started_early() -> Iterator[None]:
    """Within this block, `track` uses a process that has had a head start."""
    # With -P, no file in the user's folder shadows a module.
    command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        token = _waiting.set(process)
        try:
            yield
        finally:
            _waiting.reset(token)
            process.terminate()


def dismiss() -> None:
    """Nothing will be tracked."""
    if process := _waiting.get():
        process.kill()


def track(folder: Path, tracking: "Tracking") -> None:
    """The run is in the store when this returns. Any failure is an `InputError`."""
    process = _waiting.get()
    if not process or process.poll() is not None:
        return _log(folder, tracking)
    assert process.stdin
    assert process.stdout
    try:
        pickle.dump(
            (folder, tracking, Path.cwd(), dict(os.environ), secrets.GUARDED), process.stdin
        )
        process.stdin.close()
        said, failure = pickle.load(process.stdout)
    except (EOFError, BrokenPipeError):
        raise InputError(f"Tracking in {tracking.store} was cut short.") from None
    for line in said.splitlines():
        console.say(line)
    if failure:
        raise InputError(failure)
    return None


def _log(folder: Path, tracking: "Tracking") -> None:
    from retest.app.tracking.mirror import mirror
    from retest.app.tracking.store import opened

    with opened(tracking) as store:
        mirror(store.client, store.experiment(tracking.experiment), folder)


def _serve(command: int) -> None:
    from retest.utils.processes import exit_with

    exit_with(command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command answers Ctrl-C, and ends this
    said, failure, answers = StringIO(), "", sys.stdout.buffer
    with collecting_rarely(), redirect_stdout(said), showing_progress():
        with suppress(Exception):  # `_log` then meets it again, and words it
            import_module("retest.app.tracking.store").import_quietly()
            import_module("retest.app.tracking.mirror")
            import_module("mlflow.store.tracking.sqlalchemy_store")
        try:
            folder, tracking, directory, environment, guarded = pickle.load(sys.stdin.buffer)
        except EOFError:  # the command was killed
            return
        os.chdir(directory)
        os.environ.update(environment)
        secrets.GUARDED.update(guarded)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # which leaves no half-made store
        try:
            _log(folder, tracking)
        except InputError as error:
            failure = str(error)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        pickle.dump((said.getvalue(), failure), answers)
        answers.flush()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
