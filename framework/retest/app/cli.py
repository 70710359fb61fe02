"""The `retest` command. It imports little until it knows what it has to do."""

import signal
import sys
import threading
from importlib import import_module
from io import TextIOWrapper

import retest
from retest.app import console
from retest.app.commands import COMMANDS
from retest.app.faults import Failure
from retest.app.usage import usage
from retest.utils.collector import collecting_rarely
from retest.utils.progress import showing_progress

INTERRUPTED = 130
_HELP = ("-h", "--help")


def main(arguments: list[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    if arguments is not None:
        return _run(arguments)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    arguments = sys.argv[1:]
    with collecting_rarely():
        if not _may_track(arguments):
            return _run(arguments)
        from retest.app.tracking.tracker import started_early

        with started_early():
            return _run(arguments)


def _may_track(arguments: list[str]) -> bool:
    """Known before the config is composed, and only for a head start."""
    name = arguments[0] if arguments else "help"
    runs_a_task = name == "experiment" or name not in (*COMMANDS, "help")
    return runs_a_task and {*_HELP, "--version", "tracking=off"}.isdisjoint(arguments)


def _run(arguments: list[str]) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # on Windows, a pipe is not UTF-8
    try:
        with showing_progress():
            return _dispatch(arguments)
    except KeyboardInterrupt:
        console.warn("Interrupted. A sweep or `execute` carries on if given the same out= folder.")
        return INTERRUPTED
    except BrokenPipeError:
        return INTERRUPTED
    except (Exception, SystemExit) as error:
        failure = Failure.of(error)
        console.warn(failure.details or f"Error: {failure.cause}")
        return failure.exit_status


def _dispatch(arguments: list[str]) -> int:
    name, *rest = arguments or ["--help"]
    if name in (*_HELP, "help", "--version"):
        console.say(f"retest {retest.__version__}" if name == "--version" else usage())
        return 0
    module = import_module(f"retest.app.commands.{name if name in COMMANDS else 'task'}")
    rest = rest if name in COMMANDS else arguments
    own = rest[: rest.index("--")] if "--" in rest else rest
    if not set(own) & set(_HELP):
        return module.main(rest)
    words = [word for word in own if word not in _HELP]
    console.say(module.usage(words) if hasattr(module, "usage") else str(module.__doc__).strip())
    return 0
