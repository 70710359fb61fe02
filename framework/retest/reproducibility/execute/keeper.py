"""Runs one command, and sees to it that none of its processes outlives the run.

    python keeper.py RECEIPT GRACE COMMAND...

The keeper is a process of its own, so that it survives a SIGKILL of whatever started it. It ends
the command when its standard input closes, and a word read from there is the run's outcome.
To start quickly, it imports next to nothing of retest.
"""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from retest.utils.atomic import atomically

_PR_SET_CHILD_SUBREAPER = 36
_TICK = 0.01
_SECONDS_TO_DIE = 30
_IDLE_SHARE = 0.02


def save_json(path: Path, content: Any) -> None:
    """Write a file whole or not at all, even if the power fails."""
    with atomically(path) as partial, partial.open("w") as file:
        json.dump(content, file, default=vars)  # a dataclass as its fields
        file.flush()
        os.fsync(file.fileno())


def open_for_writing(processes: Iterable[psutil.Process]) -> set[str]:
    """The real paths of the files that these processes may still write to."""
    paths: set[str] = set()
    for process in processes:
        with suppress(psutil.Error):
            paths.update(f.path for f in process.open_files() if getattr(f, "mode", "w") != "r")
    return paths


def with_descendants(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    """Those that are alive, parents first. psutil tells a reused PID by its start time."""
    family: dict[psutil.Process, None] = {}
    for process in processes:
        with suppress(psutil.Error):
            if process not in family and process.is_running():
                family.update(dict.fromkeys([process, *process.children(recursive=True)]))
    return [process for process in family if _is_alive(process)]


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False


def end_processes(alive: Callable[[], list[psutil.Process]], grace: float) -> None:
    """SIGTERM, then SIGKILL after `grace` seconds, until none is left."""
    deadline = time.monotonic() + grace
    asked: set[psutil.Process] = set()
    while (processes := alive()) and time.monotonic() < deadline + _SECONDS_TO_DIE:
        for process in processes:
            with suppress(psutil.Error):
                if time.monotonic() >= deadline:
                    process.kill()
                elif process not in asked:
                    process.terminate()
        asked.update(processes)
        time.sleep(_TICK)


def end_survivors(receipt: dict[str, Any], grace: float) -> None:
    """End what is left of a run whose keeper was itself killed."""
    if receipt["host"] != socket.gethostname():
        return
    known = []
    for pid, started in receipt["processes"]:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.create_time() == started:
                known.append(process)

    def alive() -> list[psutil.Process]:
        known[:] = with_descendants(known)
        return known

    end_processes(alive, grace)


def _activity(processes: Iterable[psutil.Process]) -> dict[psutil.Process, float]:
    """The CPU seconds of each process, with those of its finished children."""
    seconds = {}
    for process in processes:
        with suppress(psutil.Error):
            used = process.cpu_times()
            seconds[process] = used.user + used.system + used.children_user + used.children_system
    return seconds


class _Keeper:
    def __init__(self, path: Path, grace: float) -> None:
        self.path, self.grace = path, grace
        self.receipt = json.loads(path.read_text()) | {"host": socket.gethostname()}
        self.known: list[psutil.Process] = []
        self.started = time.monotonic()
        self.word = ""

    def alive(self) -> list[psutil.Process]:
        me = psutil.Process()
        self.known = [p for p in with_descendants([me, *self.known]) if p != me]
        return self.known

    def save(self, **changes: Any) -> None:
        import resource  # not on Windows, which must be able to load this module

        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.receipt |= changes | {
            "seconds": time.monotonic() - self.started,
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "processes": [(process.pid, process.create_time()) for process in self.alive()],
        }
        save_json(self.path, self.receipt)

    def reap(self) -> dict[int, int]:
        """The exit status of each child that has ended."""
        statuses = {}
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if not pid:
                    break
                statuses[pid] = os.waitstatus_to_exitcode(status)
        return statuses

    def listen(self) -> None:
        readable, _, _ = select.select([sys.stdin], [], [], _TICK)
        if readable:
            self.word = os.read(sys.stdin.fileno(), 100).decode() or "interrupted"

    def interrupt(self, *_: object) -> None:
        self.word = "interrupted"

    def wait_for_background(self) -> None:
        """A step may outlive the command. One that is idle for `grace` seconds is a daemon."""
        since, before = time.monotonic(), _activity(self.alive())
        while not self.word and self.alive():
            if time.monotonic() - since >= self.grace:
                now = _activity(self.known)
                used = sum(seconds - before.get(process, 0) for process, seconds in now.items())
                if used <= _IDLE_SHARE * self.grace:
                    return
                since, before = time.monotonic(), now
                self.save()
            self.listen()
            self.reap()

    def run(self, command: list[str]) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self.interrupt)
        if sys.platform == "linux":  # orphans become our children, so a daemon cannot slip away
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        except OSError as error:
            print(f"{command[0]}: {error.strerror}")
            return self.save(outcome="failed", status=127, ended=True)
        status, next_save = None, 0.0
        try:
            while status is None and not self.word:
                elapsed = time.monotonic() - self.started
                if elapsed >= next_save:
                    self.save()
                    next_save = elapsed + min(0.2 + elapsed / 10, 10)
                self.listen()
                status = child.returncode = self.reap().get(child.pid)
            self.receipt["exited_at"] = time.time_ns()
            self.wait_for_background()
            if status == 0 and not self.alive():
                self.word = ""  # it was too late to stop it
            self.receipt["open"] = sorted(open_for_writing(self.alive()))
            self.receipt["left_running"] = len(self.known)
        finally:
            end_processes(self.alive, self.grace)
            self.reap()
        outcome = "failed" if status else self.word or "finished"
        return self.save(outcome=outcome, status=status, ended=True)


if __name__ == "__main__":
    _Keeper(Path(sys.argv[1]), float(sys.argv[2])).run(sys.argv[3:])
