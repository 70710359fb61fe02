"""Calls a function on many arguments, on the chosen Hydra launcher."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from retest.app import worker
from retest.app.config import RunConfig
from retest.app.worker import Failure
from retest.errors import InputError
from retest.progress import progress

_LOGS = "launcher-logs"


@dataclass(frozen=True)
class _HydraJob:
    """What a launcher runs. Local jobs share all the calls; on a cluster, each has one."""

    queue: Path
    size: int
    directory: Path
    shared: bool
    launching_process: int

    def __call__(self, config: DictConfig) -> None:
        if self.shared and os.getpid() != self.launching_process:
            worker.exit_with(self.launching_process)
        numbers = range(self.size) if self.shared else [config.call]
        worker.work(self.queue, numbers, self.directory, shared=self.shared)


def launch(
    run: RunConfig, folder: Path, function: Callable[[Any], Any], arguments: Sequence[Any]
) -> list[Any]:
    """Each call's return value, or a `Failure`. One failure stops no other call."""
    if not arguments:
        return []
    with tempfile.TemporaryDirectory(
        prefix=".partial-", dir=folder.absolute(), ignore_cleanup_errors=True
    ) as name:
        queue, size = Path(name), len(arguments)
        for number, argument in enumerate(arguments):
            (queue / f"{number}.call").write_bytes(cloudpickle.dumps((function, argument)))
        job = _HydraJob(queue, size, Path.cwd(), run.launcher == "joblib", os.getpid())
        with _progress_of(queue, size):
            if run.launcher == "basic":
                worker.work(queue, range(size), job.directory, shared=False)
            elif job.shared:
                workers = joblib.effective_n_jobs(run.hydra.hydra.launcher.n_jobs)
                _launch(run, job, range(min(workers, size)))
            else:
                _launch_in_arrays(run, job)
        outcomes = [worker.outcome(queue, number) for number in range(size)]
        if any(isinstance(o, Failure) and o.kind == "error" for o in outcomes):
            _keep_logs(queue, folder / _LOGS)
        return outcomes


def strict_map(
    run: RunConfig, folder: Path, function: Callable[[Any], Any], arguments: Sequence[Any]
) -> list[Any]:
    """Like `launch`, but raises the first failure once every call has ended."""
    outcomes = launch(run, folder, function, list(arguments))
    for failure in outcomes:
        if isinstance(failure, Failure):
            if failure.kind == "error":
                raise RuntimeError(f"{failure.cause}\n{failure.details}")
            raise InputError(failure.cause)
    return outcomes


def _launch(run: RunConfig, job: _HydraJob, numbers: range) -> None:
    config = deepcopy(run.hydra)
    # Hydra composes each job's config again from these overrides, in the worker.
    folder = str(job.queue).replace("${", r"\${")
    config.hydra.sweep.dir = folder
    quoted = folder.replace("'", r"\'")
    config.hydra.overrides.hydra.append(f"hydra.sweep.dir='{quoted}'".replace("${", r"\\${"))
    OmegaConf.set_readonly(config.hydra, False)
    context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
    launcher = Plugins.instance().instantiate_launcher(context, job, config)
    launcher.launch([[f"+call={number}"] for number in numbers], numbers.start)


def _launch_in_arrays(run: RunConfig, job: _HydraJob) -> None:
    slurm = run.launcher == "submitit_slurm"
    most = run.hydra.hydra.sweeper.max_batch_size or job.size
    if slurm:
        most = min(most, _slurm_array_limit())
    for start in range(0, job.size, most):
        try:
            _launch(run, job, range(start, min(start + most, job.size)))
        except Exception as error:
            # Submitit gives up at the first job that Slurm kills. The others are still running.
            submitted = _slurm_jobs(job.queue) if slurm else []
            if not slurm:
                raise
            if len(submitted) <= start:
                raise InputError(f"Slurm did not take the jobs: {error}") from None
            for running in submitted:
                running.wait()
        except KeyboardInterrupt:
            for running in _slurm_jobs(job.queue) if slurm else []:
                running.cancel(check=False)
            raise


def _slurm_array_limit() -> int:
    try:
        shown = subprocess.run(
            ["scontrol", "show", "config"], capture_output=True, text=True, check=True, timeout=60
        ).stdout
    except (OSError, subprocess.SubprocessError):
        raise InputError(
            "Slurm does not answer here: `scontrol show config` failed. "
            "Run this on the cluster, or use hydra/launcher=joblib."
        ) from None
    limit = re.search(r"^MaxArraySize\s*=\s*(\d+)", shown, re.MULTILINE)
    return max(1, int(limit[1])) if limit else 1


def _slurm_jobs(queue: Path) -> list[Any]:
    from submitit import SlurmJob

    return [
        SlurmJob(path.parent, path.name.removesuffix("_submitted.pkl"))
        for path in queue.rglob("*_submitted.pkl")
    ]


def _keep_logs(queue: Path, target: Path) -> None:
    for log in queue.rglob("*_log.*"):
        target.mkdir(exist_ok=True)
        with suppress(OSError):
            shutil.move(log, target / log.name)


@contextmanager
def _progress_of(queue: Path, size: int) -> Iterator[None]:
    ended = threading.Event()

    def finished() -> Iterator[None]:
        seen = 0
        while not ended.wait(0.5):
            done = len(list(queue.glob("*.done")))
            yield from [None] * (done - seen)
            seen = done

    def watch() -> None:
        for _ in progress(finished(), "Jobs", size):
            pass

    watcher = threading.Thread(target=copy_context().run, args=(watch,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
