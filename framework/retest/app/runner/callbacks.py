"""Hydra's callbacks, around a job of ours."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig, OmegaConf

from retest.app.config.nesting import escaped
from retest.results import Record


@dataclass(frozen=True)
class Watched:
    """Calls `work`, and tells the callbacks in whichever process that is."""

    work: Callable[[], Record]
    callbacks: Callbacks
    config: DictConfig
    folder: Path
    number: int = 0
    is_whole_run: bool = False

    def __call__(self) -> Record:
        config, hydra = self.config, self.config.hydra
        self.folder.mkdir(parents=True, exist_ok=True)
        hydra.runtime.output_dir = escaped(str(self.folder.absolute()))
        hydra.output_subdir, hydra.job.num, hydra.job.id = ".hydra", self.number, self.number
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        ended = JobReturn(list(hydra.overrides.task), own, config, str(Path.cwd()), hydra.job.name)
        if self.is_whole_run:
            self.callbacks.on_run_start(config, config_name=config.task)
        self.callbacks.on_job_start(config, task_function=lambda _: self.work())
        try:
            ended.return_value, ended.status = self.work(), JobStatus.COMPLETED
        except BaseException as error:
            ended.return_value, ended.status = error, JobStatus.FAILED
            raise
        finally:
            self.callbacks.on_job_end(config, ended)
            if self.is_whole_run:
                self.callbacks.on_run_end(config, config_name=config.task, job_return=ended)
        return ended.return_value
