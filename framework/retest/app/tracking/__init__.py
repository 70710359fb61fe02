"""MLflow mirrors the result files. It is imported only when something is tracked."""

import os
import shlex
from pathlib import Path
from typing import Any

from retest.app import console
from retest.app.secrets import redact
from retest.app.tracking.mirror import mirror
from retest.app.tracking.store import DEFAULT_EXPERIMENT, opened, store_name
from retest.errors import InputError


def track_or_warn(folder: Path, settings: dict[str, Any]) -> None:
    """Tracking never costs a result: if it fails, one warning says how to catch up."""
    try:
        with opened(settings) as store:
            mirror(store.client, store.experiment(settings["experiment"]), folder)
    except InputError as error:
        console.warn(
            f"Warning: {error} The results are on disk; log them later with: "
            + suggested("track", settings, str(folder))
        )
    else:
        hint = "" if settings["uri"] else f" (open it with `{suggested('ui', settings)}`)"
        console.say(f"MLflow:  {store_name(settings)}{hint}")


def suggested(command: str, settings: dict[str, Any], *arguments: str) -> str:
    """A command to paste, on the same store and experiment."""
    usual = {
        "uri": os.environ.get("MLFLOW_TRACKING_URI"),
        "experiment": os.environ.get("MLFLOW_EXPERIMENT_NAME", DEFAULT_EXPERIMENT),
    }
    chosen = [
        f"tracking.{key}={settings[key]}"
        for key in usual
        if settings[key] not in (None, usual[key])
    ]
    return shlex.join(["retest", command, *arguments, *chosen])


def provenance(settings: dict[str, Any]) -> dict[str, Any]:
    """What a result remembers, so that `retest track` logs it where it was meant to go."""
    name = settings["experiment"]
    return {} if name == DEFAULT_EXPERIMENT else {"tracking": {"experiment": redact(name)}}
