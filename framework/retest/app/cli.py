"""The `retest` command. It imports little until it knows what it has to do."""

import signal
import sys
import threading
import traceback
from importlib import import_module
from io import TextIOWrapper

import retest
from retest import tasks
from retest.app import commands, console, faults
from retest.errors import InputError
from retest.utils.text import suggestion

BAD_INPUT, FAULT, INTERRUPTED = 2, 3, 130
_HELP = ("-h", "--help")


def main(arguments: list[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    if arguments is None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # on Windows, a pipe is not UTF-8
    try:
        return _dispatch(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        console.warn("Interrupted. A sweep or `execute` carries on if given the same out= folder.")
        return INTERRUPTED
    except BrokenPipeError:
        return INTERRUPTED
    except SystemExit as error:
        console.warn(f"Error: {faults.early_exit(error)}")
        return FAULT
    except Exception as error:
        message = _explained(error)
        console.warn(f"Error: {message}" if message else traceback.format_exc())
        return BAD_INPUT if message else FAULT


def _explained(error: Exception) -> str | None:
    """The message for an error that is no fault in the code."""
    if full := faults.full_disk(error):
        return (
            f"{full.strerror}. Make room and run this again, or give out= on another disk. "
            "A sweep or `execute` carries on if given the same out= folder."
        )
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return faults.OUT_OF_MEMORY
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return None


def _dispatch(arguments: list[str]) -> int:
    name, *rest = arguments or ["--help"]
    if name in (*_HELP, "help"):
        console.say(_usage())
        return 0
    if name == "--version":
        console.say(f"retest {retest.__version__}")
        return 0
    known = tasks.SUMMARIES | commands.SUMMARIES
    if name not in known:
        raise InputError(f"There is no task '{name}'.{suggestion(name, known)} See retest --help.")
    own = rest[: rest.index("--")] if "--" in rest else rest
    if set(own) & set(_HELP):
        console.say(_help(name, [word for word in own if word not in _HELP]))
        return 0
    return _run(name, rest)


def _run(name: str, arguments: list[str]) -> int:
    from retest.registry import registry
    from retest.utils.progress import showing_progress

    for broken in registry().broken:
        console.warn(f"Warning: {broken}")
    with showing_progress():
        if name in commands.SUMMARIES:
            return import_module(f"retest.app.commands.{name}").main(arguments)
        from retest.app.request import Request
        from retest.app.run import carry_out

        request = Request(name)
        request.amend(arguments)
        return carry_out(request)


def _help(name: str, arguments: list[str]) -> str:
    if name in tasks.SUMMARIES:
        from retest.app.help import task_help

        return task_help(name, name, {})
    module = import_module(f"retest.app.commands.{name}")
    return module.usage(arguments) if hasattr(module, "usage") else str(module.__doc__).strip()


def _usage() -> str:
    def listed(summaries: dict[str, str]) -> str:
        return "\n".join(f"  {name:<12}{summary}" for name, summary in summaries.items())

    return (
        "Usage: retest TASK [INPUT ...] [key=value ...] [-m]\n\n"
        f"Tasks:\n{listed(tasks.SUMMARIES)}\n\nOther commands:\n{listed(commands.SUMMARIES)}\n\n"
        "Start with `retest demo`. `retest TASK --help` shows a task's options and an example."
    )
