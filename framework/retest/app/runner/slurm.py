"""What submitit leaves undone on Slurm: array limits, pre-emption and jobs that are killed."""

import os
import re
import signal
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

from submitit import JobEnvironment, SlurmJob
from submitit.slurm.slurm import SlurmInfoWatcher

from retest.app.faults import full_disk
from retest.errors import InputError

# A job that is pre-empted and requeued goes straight back to PENDING.
_FINAL_STATES = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT", "GONE"),
}
_LONGEST_PAUSE = 30  # seconds between two calls of squeue


class _QueueWatcher(SlurmInfoWatcher):
    """Asks squeue. Submitit's own needs accounting, and takes a suspended job for ended."""

    def _make_command(self) -> list[str]:
        shown = ["--all", "--array", "--states=all", "--noheader", "--format=%i %T"]
        return ["squeue", f"--user={os.getuid()}", *shown]

    def read_info(self, string: bytes | str) -> dict[str, dict[str, str]]:
        states = dict.fromkeys(self._info_dict, "GONE")  # Slurm soon forgets a job that ended
        states |= re.findall(r"^(\S+) (\S+)", os.fsdecode(string), re.MULTILINE)
        return {job: {"State": state} for job, state in states.items()}

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        return self.get_state(job_id, mode) in _FINAL_STATES


def run_in_arrays(launch: Callable[[range], None], size: int, most: int, queue: Path) -> None:
    """Launch `size` jobs, at most `most` at a time, and leave none of them in Slurm's queue."""
    most = min(most, _array_limit())
    usual, SlurmJob.watcher = SlurmJob.watcher, _QueueWatcher(_LONGEST_PAUSE)
    try:
        for start in range(0, size, most):
            try:
                launch(range(start, min(start + most, size)))
            except Exception as error:
                if full_disk(error):
                    raise
                # Submitit gives up at the first job that Slurm kills. The others still run.
                if len(submitted := _jobs(queue)) <= start:
                    raise InputError(f"Slurm did not take the jobs: {error}") from error
                for job in submitted:
                    job.wait()
    except BaseException:
        _cancel(queue)
        raise
    else:
        _cancel(queue, "--state=PENDING")  # requeued just as they finished
    finally:
        SlurmJob.watcher = usual


def stop_signals(warned_early: bool) -> list[int]:
    """The signals that say a job is about to be killed. An early warning is left to submitit."""
    return [signal.SIGTERM] if warned_early else [signal.SIGTERM, JobEnvironment._usr_sig()]


def await_kill_on(signals: Iterable[int]) -> None:
    """Within a job: report nothing more once Slurm has signalled it.

    The signal also ends the job's child, which would look like a crash. Nor may the job exit,
    since Slurm does not requeue one that does so in its grace time.
    """

    def wait(*_: object) -> None:
        while True:
            signal.pause()

    for number in signals:
        signal.signal(number, wait)


def _array_limit() -> int:
    try:
        shown = subprocess.run(
            ["scontrol", "show", "config"], capture_output=True, check=True, timeout=60
        ).stdout
    except (OSError, subprocess.SubprocessError):
        raise InputError(
            "Slurm does not answer here: `scontrol show config` failed. "
            "Run this on the cluster, or use hydra/launcher=joblib."
        ) from None
    limit = re.search(rb"^MaxArraySize\s*=\s*(\d+)", shown, re.MULTILINE)
    return max(1, int(limit[1])) if limit else 1


def _jobs(queue: Path) -> list[SlurmJob]:
    return [
        SlurmJob(path.parent, path.name.removesuffix("_submitted.pkl"))
        for path in queue.rglob("*_submitted.pkl")
    ]


def _cancel(queue: Path, *filters: str) -> None:
    if arrays := {job.job_id.partition("_")[0] for job in _jobs(queue)}:
        subprocess.run(["scancel", *filters, *arrays], capture_output=True, check=False)
