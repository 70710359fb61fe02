"""Calls a function on many arguments, on the chosen Hydra launcher."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from retest.app import faults, worker
from retest.app.config import RunConfig
from retest.app.environment import variables
from retest.app.worker import Failure
from retest.errors import InputError
from retest.utils.cores import allocated_cores
from retest.utils.processes import exit_with
from retest.utils.progress import progress

_LOGS = "launcher-logs"


@dataclass(frozen=True)
class _HydraJob:
    """What a launcher runs. Local jobs share all the calls; on a cluster, each has one."""

    queue: Path
    size: int
    directory: Path
    shared: bool
    launching_process: int
    prepare: Callable[[], None] | None = None

    def __call__(self, config: DictConfig) -> OSError | None:
        """Returns the error of a full disk, which cannot be left in the queue."""
        if self.prepare:
            self.prepare()
        if self.shared and os.getpid() != self.launching_process:
            exit_with(self.launching_process)
        numbers = range(self.size) if self.shared else [config.call]
        try:
            worker.work(self.queue, numbers, self.directory, shared=self.shared)
        except OSError as error:
            return faults.full_disk(error)
        return None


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
        run = deepcopy(run)  # its launcher's settings are fitted to these calls
        with _progress_of(queue, size):
            if run.launcher == "basic":
                worker.work(queue, range(size), job.directory, shared=False)
            elif job.shared:
                _launch_on_cores(run, job)
            elif run.launcher == "submitit_slurm":
                _launch_on_slurm(run, job)
            else:
                _launch_in_batches(run, job)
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
    for ended in launcher.launch([[f"+call={number}"] for number in numbers], numbers.start):
        if ended.status == JobStatus.COMPLETED and ended.return_value:
            raise ended.return_value


def _launch_on_cores(run: RunConfig, job: _HydraJob) -> None:
    launcher = run.hydra.hydra.launcher
    if not launcher.n_jobs:
        raise InputError(
            "hydra.launcher.n_jobs=0 would run nothing. Give 1 or more, or -1 for all."
        )
    # Joblib shares out this many cores, among its workers and their BLAS threads.
    with variables(LOKY_MAX_CPU_COUNT=str(allocated_cores())):
        launcher.n_jobs = min(joblib.effective_n_jobs(launcher.n_jobs), job.size)
        _launch(run, job, range(launcher.n_jobs))


def _launch_on_slurm(run: RunConfig, job: _HydraJob) -> None:
    from retest.app import slurm

    hydra = run.hydra.hydra
    # Submitit ends a job at its warning signal, which is of use only if the job is then requeued.
    if not (hydra.launcher.max_num_timeout or "signal_delay_s" in str(hydra.overrides.hydra)):
        hydra.launcher.signal_delay_s = 0
    signals = slurm.stop_signals(warned_early=hydra.launcher.signal_delay_s > 0)
    job = replace(job, prepare=partial(slurm.await_kill_on, signals))
    most = hydra.sweeper.max_batch_size or job.size
    slurm.run_in_arrays(partial(_launch, run, job), job.size, most, job.queue)


def _launch_in_batches(run: RunConfig, job: _HydraJob) -> None:
    most = run.hydra.hydra.sweeper.max_batch_size or job.size
    for start in range(0, job.size, most):
        _launch(run, job, range(start, min(start + most, job.size)))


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
