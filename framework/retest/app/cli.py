"""The `retest` command. It imports little until it knows what it has to do."""

import signal
import sys
import threading
import traceback
from importlib import import_module
from io import TextIOWrapper

import retest
from retest.app import console, faults
from retest.app.commands import COMMANDS
from retest.app.usage import usage
from retest.errors import InputError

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
        console.say(usage())
        return 0
    if name == "--version":
        console.say(f"retest {retest.__version__}")
        return 0
    from retest.app.help import task_help
    from retest.app.schema import task_class
    from retest.registry import registry
    from retest.utils.progress import showing_progress

    module = import_module(f"retest.app.commands.{name}") if name in COMMANDS else None
    module or task_class(name)
    own = rest[: rest.index("--")] if "--" in rest else rest
    if set(own) & set(_HELP):
        words = [word for word in own if word not in _HELP]
        if not module:
            console.say(task_help(name, name, {}))
        else:
            console.say(
                module.usage(words) if hasattr(module, "usage") else str(module.__doc__).strip()
            )
        return 0
    for broken in registry().broken:
        console.warn(f"Warning: {broken}")
    with showing_progress():
        if module:
            return module.main(rest)
        from retest.app.request import Request
        from retest.app.run import carry_out

        request = Request(name)
        request.amend(rest)
        return carry_out(request)
