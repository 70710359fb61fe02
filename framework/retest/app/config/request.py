"""What the user asked for, with interpolations and sweeps worked out."""

import os
import re
from itertools import product
from math import prod
from pathlib import Path
from secrets import randbelow
from typing import Any

from omegaconf import DictConfig

from retest.app.config.limits import MOST_JOBS
from retest.app.config.nesting import Config
from retest.app.config.schema import Option
from retest.app.config.session import Session
from retest.app.config.settings import SWEEP, Settings, is_for_run
from retest.app.tracking.settings import Tracking
from retest.errors import InputError


class Request:
    def __init__(self, settings: Settings, session: Session, hydra: DictConfig) -> None:
        self.settings, self.session, self.hydra = settings, session, hydra
        self.task = settings.task
        self.optimizes = str(hydra.sweeper._target_).endswith(".OptunaSweeper")
        self.earlier_hashes: list[str] = []  # of the inputs of a result that is being rerun

        self.resolved = run = settings.resolve(list(settings.given), {})
        self.following = [key for key in settings.given if key not in run]
        for key in self.following:
            if is_for_run(key) or key.startswith((SWEEP, "inputs")):
                raise InputError(f"{key} holds for all jobs, so it cannot refer to a swept option.")
        if "optimize" in run and not self.optimizes:
            raise InputError("optimize= needs hydra/sweeper=optuna.")
        out, enabled = run.get("out"), run.get("tracking.enabled", True)
        self.out = Path(os.path.expanduser(str(out))) if out else None  # noqa: PTH111 (keeps ./~a)
        self.report = _switch("report", run.get("report", True))
        self.tracking = Tracking.of(run, enabled == "mlflow" or _switch("tracking", enabled))
        self.tags = {key[5:]: str(value) for key, value in run.items() if key.startswith("tags.")}

        self.values = self._values()
        self.inputs = [path for paths in self.values["inputs"] for path in paths]

    @property
    def swept(self) -> list[str]:
        return [key for key, values in self.values.items() if len(values) > 1]

    @property
    def fixed(self) -> Config:
        return {key: values[0] for key, values in self.values.items() if len(values) == 1}

    @property
    def is_sweep(self) -> bool:
        return self.settings.multirun or bool(self.swept)

    def points(self) -> list[Config]:
        """The settings of each job."""
        if (size := prod(map(len, self.values.values()))) > MOST_JOBS:
            raise InputError(f"This sweep has {size:,} jobs; the limit is {MOST_JOBS:,}. Split it.")
        return [dict(zip(self.values, own, strict=True)) for own in product(*self.values.values())]

    def span(self, key: str) -> str | None:
        """The range or interval that Optuna draws an option from, as it was written."""
        text = self.resolved.get(SWEEP + key)
        is_span = isinstance(text, str) and re.search(r"\b(range|interval)\(", text)
        return text if is_span and self.optimizes else None

    def completed(self, point: Config) -> Config:
        """With the options that refer to a swept one."""
        found = self.settings.resolve(self.following, point)
        return point | {key: self.settings.located(key, value) for key, value in found.items()}

    def _values(self) -> dict[str, list[Any]]:
        """Those of each option that is set."""
        values: dict[str, list[Any]] = {"inputs": []}
        for key, value in self.resolved.items():
            name = key.removeprefix(SWEEP)
            if name == key:
                value = [value]
            elif not isinstance(value, list):
                if "interval(" in str(value) and not self.optimizes:
                    raise InputError(f"{name}={value} needs hydra/sweeper=optuna. Or use range().")
                value = self.settings.alternatives(name, str(value))
            if not value:
                raise InputError(f"The sweep over {name} has no values.")
            if not is_for_run(key):
                values[name] = self.settings.located(name, value)
        groups = [paths if isinstance(paths, list) else [paths] for paths in values["inputs"]]
        inputs = [str(path) for paths in groups for path in paths if path is not None]
        values["inputs"] = (
            [[p] for p in inputs] if self.task.takes == "each" and inputs else [inputs]
        )
        if None in values.get("seed", ()):
            values["seed"] = [randbelow(2**31) if seed is None else seed for seed in values["seed"]]
        return values


def _switch(key: str, value: Any) -> bool:
    return bool(Option(key, bool, True).validate(value, key))
