"""MLflow mirrors the result files. It is imported only when something is tracked."""

import os
import shlex
from pathlib import Path
from typing import Any

from retest.app import console
from retest.app.secrets import redact
from retest.app.tracking.mirror import mirror
from retest.app.tracking.store import opened, store_name


def track_or_warn(folder: Path, settings: dict[str, Any]) -> None:
    """Tracking never costs a result: if it fails, one warning says how to catch up."""
    try:
        with opened(settings) as store:
            mirror(store, folder)
    except Exception as error:
        console.warn(
            f"Warning: tracking in {store_name(settings)} failed ({brief(error)}). The results "
            f"are on disk; log them later with: {track_command(folder, settings)}"
        )
    else:
        hint = "" if settings["uri"] else " (open it with `retest ui`)"
        console.say(f"MLflow:  {store_name(settings)}{hint}")


def track_command(folder: Path, settings: dict[str, Any]) -> str:
    return shlex.join(["retest", "track", str(folder), *store_option(settings)])


def store_option(settings: dict[str, Any]) -> list[str]:
    """What a suggested command needs in order to use the same store."""
    uri = settings["uri"]
    return [f"tracking.uri={uri}"] if uri and uri != os.environ.get("MLFLOW_TRACKING_URI") else []


def brief(error: Exception) -> str:
    """The root of an error, in a line. MLflow wraps it in pages of context."""
    root: BaseException = error
    while cause := root.__cause__ or (None if root.__suppress_context__ else root.__context__):
        root = cause
    return redact(f"{type(root).__name__}: {root}").splitlines()[0][:200]
