"""Calls a function on many arguments, on the chosen Hydra launcher."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import cloudpickle
from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from retest.app.config.nesting import escaped
from retest.app.config.request import Request
from retest.app.config.showing import whole_config
from retest.app.environment import variables
from retest.app.faults import Failure, full_disk
from retest.app.runner.worker import Worker, outcome
from retest.errors import InputError
from retest.utils.cores import allocated_cores
from retest.utils.processes import exit_with
from retest.utils.progress import progress

_LOGS = "launcher-logs"
_USUAL_ARRAY = 1000


@dataclass(frozen=True)
class _HydraJob:
    """What a launcher runs. Local jobs share all the calls; on a cluster, each has one."""

    queue: Path
    size: int
    directory: Path
    shared: bool
    launching_process: int
    prepare: Callable[[], None] | None = None

    def load_sweep_config(self, config: DictConfig, overrides: list[str]) -> DictConfig:
        """In place of Hydra's loader, which would read the user's files again on each node."""
        return cast(DictConfig, OmegaConf.merge(config, OmegaConf.from_dotlist(overrides)))

    def __call__(self, config: DictConfig) -> OSError | None:
        """Returns the error of a full disk, which cannot be left in the queue."""
        if self.prepare:
            self.prepare()
        if self.shared and os.getpid() != self.launching_process:
            exit_with(self.launching_process)
        numbers = range(self.size) if self.shared else [config._call]
        try:
            with closing(Worker(self.directory)) as worker:
                worker.work(self.queue, numbers, shared=self.shared)
        except OSError as error:
            return full_disk(error)
        return None


class Launcher:
    """Close it after use: the basic launcher keeps one child for all its calls."""

    def __init__(self, request: Request, folder: Path) -> None:
        self._request, self._folder = request, folder
        self._kind = request.hydra.launcher._target_.rpartition(".")[2]
        self.is_basic = self._kind == "BasicLauncher"
        self._worker = Worker(Path.cwd())
        self.close = self._worker.close

    def outcomes(self, function: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Any]:
        """Each call's return value, or a `Failure`. One failure stops no other call."""
        if not arguments:
            return []
        with tempfile.TemporaryDirectory(
            prefix=".partial-", dir=self._folder.absolute(), ignore_cleanup_errors=True
        ) as name:
            queue, size = Path(name), len(arguments)
            for number, argument in enumerate(arguments):
                (queue / f"{number}.call").write_bytes(cloudpickle.dumps((function, argument)))
            with _progress_of(queue, size):
                self._run(
                    _HydraJob(queue, size, Path.cwd(), self._kind == "JoblibLauncher", os.getpid())
                )
            outcomes = [outcome(queue, number) for number in range(size)]
            if any(isinstance(o, Failure) and o.kind == "error" for o in outcomes):
                _keep_logs(queue, self._folder / _LOGS)
            return outcomes

    def map(self, function: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Any]:
        """Like `outcomes`, but raises the first failure once every call has ended."""
        outcomes = self.outcomes(function, list(arguments))
        for failure in outcomes:
            if isinstance(failure, Failure):
                if failure.kind == "error":
                    raise RuntimeError(f"{failure.cause}\n{failure.details}")
                raise InputError(failure.cause)
        return outcomes

    def _run(self, job: _HydraJob) -> None:
        if self.is_basic:
            return self._worker.work(job.queue, range(job.size))
        config = whole_config(self._request)
        config.pop("sweep", None)  # or it would be sent with every job
        config.hydra.sweep.dir = escaped(str(job.queue))
        config.hydra.job.env_set = escaped(dict(config.hydra.job.env_set))  # Hydra reads it apart
        if job.shared:
            return _launch_on_cores(config, job)
        most = config.hydra.sweeper.get("max_batch_size") or _USUAL_ARRAY
        if self._kind != "SlurmLauncher":
            for start in range(0, job.size, most):
                _launch(config, job, range(start, min(start + most, job.size)))
            return None
        from retest.app.runner import slurm

        # Submitit ends a job at its warning signal, which is of use only if it is then requeued.
        launcher = config.hydra.launcher
        if not (launcher.max_num_timeout or self._request.session.mentions("signal_delay_s")):
            launcher.signal_delay_s = 0
        signals = slurm.stop_signals(warned_early=launcher.signal_delay_s > 0)
        job = replace(job, prepare=partial(slurm.await_kill_on, signals))
        return slurm.run_in_arrays(partial(_launch, config, job), job.size, most, job.queue)


def _launch(config: DictConfig, job: _HydraJob, numbers: range) -> None:
    # The user's callbacks are for the jobs of the task, not for these.
    context = HydraContext(cast(Any, job), Callbacks())
    launcher = Plugins.instance().instantiate_launcher(context, job, config)
    for ended in launcher.launch([[f"_call={number}"] for number in numbers], numbers.start):
        if ended.status == JobStatus.COMPLETED and ended.return_value:
            raise ended.return_value


def _launch_on_cores(config: DictConfig, job: _HydraJob) -> None:
    launcher = config.hydra.launcher
    if not launcher.n_jobs:
        raise InputError(
            "hydra.launcher.n_jobs=0 would run nothing. Give 1 or more, or -1 for all."
        )
    # Joblib shares out this many cores, among its workers and their BLAS threads.
    with variables(LOKY_MAX_CPU_COUNT=str(allocated_cores())):
        from joblib import effective_n_jobs

        launcher.n_jobs = min(effective_n_jobs(launcher.n_jobs), job.size)
        _launch(config, job, range(launcher.n_jobs))


def _keep_logs(queue: Path, target: Path) -> None:
    for log in queue.rglob("*_log.*"):
        target.mkdir(exist_ok=True)
        with suppress(OSError):
            shutil.move(log, target / log.name)


@contextmanager
def _progress_of(queue: Path, size: int) -> Iterator[None]:
    ended = threading.Event()

    def finished() -> Iterator[int]:
        seen = 0
        while not ended.wait(0.5):
            before, seen = seen, len(list(queue.glob("*.done")))
            yield from range(before, seen)

    bar = progress(finished(), "Jobs", size)
    watcher = threading.Thread(target=list, args=(bar,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
