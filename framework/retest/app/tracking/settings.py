"""Whether and where results are tracked."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from omegaconf import OmegaConf

from retest.app.secrets import guard_variables_in, redact
from retest.app.tracking.database import DEFAULT_DATABASE

DEFAULT_EXPERIMENT = "retest"


@dataclass(frozen=True)
class Tracking:
    enabled: bool
    uri: str | None
    experiment: str

    @classmethod
    def of(cls, settings: Mapping[str, Any], enabled: bool = True) -> "Tracking":
        """What the settings leave open comes from MLflow's environment variables."""
        uri = settings.get("tracking.uri") or os.environ.get("MLFLOW_TRACKING_URI")
        name = settings.get("tracking.experiment") or os.environ.get("MLFLOW_EXPERIMENT_NAME")
        return cls(enabled, uri or None, str(name or DEFAULT_EXPERIMENT))

    @classmethod
    def typed(cls, settings: dict[str, str]) -> "Tracking":
        """From a command line, whose interpolations are yet to be resolved."""
        guard_variables_in(str(settings))
        return cls.of(dict(OmegaConf.create(settings)))

    @property
    def store(self) -> str:
        return self.uri or str(DEFAULT_DATABASE)

    @property
    def provenance(self) -> dict[str, Any]:
        """What a result remembers, so that `retest track` logs it where it was meant to go."""
        if self.experiment == DEFAULT_EXPERIMENT:
            return {}
        return {"tracking": {"experiment": redact(self.experiment)}}

    def command(self, *words: str) -> str:
        """A command to paste, on the same store and experiment."""
        own, usual = vars(self), vars(Tracking.of({}))
        chosen = [
            f"tracking.{key}={own[key]}" for key in ("uri", "experiment") if own[key] != usual[key]
        ]
        return shlex.join(["retest", *words, *chosen])
