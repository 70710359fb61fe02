"""Opening an MLflow store safely: a server, or an SQLite file that others may want too."""

import logging
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from retest.app import console
from retest.app.secrets import redact
from retest.app.tracking import database as sqlite
from retest.app.tracking.settings import Tracking
from retest.errors import InputError
from retest.io.walking import RUNS_FOLDER

if TYPE_CHECKING:
    from mlflow import MlflowClient

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow's own defaults wait many minutes for a server that is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}
_SECONDS_FOR_OTHER_IMPORTS = 600


@dataclass(frozen=True)
class Store:
    client: "MlflowClient"
    artifacts: Path | None
    """Where a new experiment keeps them; a server decides that itself."""

    def experiment(self, name: str) -> str:
        """The ID of the experiment with this name, made if need be."""
        from mlflow.exceptions import MlflowException

        found = self.client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "active":
            return found.experiment_id
        if found:
            # It stays deleted, but gives up its name. Only an active one can be renamed.
            self.client.restore_experiment(found.experiment_id)
            renamed = f"{name[:400]} (deleted {found.experiment_id})"
            self.client.rename_experiment(found.experiment_id, renamed)
            self.client.delete_experiment(found.experiment_id)
        location = self.artifacts.as_uri() if self.artifacts else None
        try:
            return self.client.create_experiment(name, location)
        except MlflowException:
            if not (found := self.client.get_experiment_by_name(name)):
                raise
            return found.experiment_id  # another process was quicker


@contextmanager
def opened(tracking: Tracking) -> Iterator[Store]:
    """The store. Whatever goes wrong with it, within the block too, is an `InputError`."""
    try:
        with _opened(tracking.uri) as store:
            yield store
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Tracking in {tracking.store} failed ({_brief(error)}).") from None


@contextmanager
def _opened(uri: str | None) -> Iterator[Store]:
    """Only one retest at a time works in an SQLite file."""
    import_quietly()
    if not (database := sqlite.database_of(uri)):
        served = str(uri).startswith(("http", "databricks"))
        artifacts = None if served else Path(RUNS_FOLDER, sqlite.ARTIFACTS).absolute()
        yield Store(_client(str(uri)), artifacts)
        return
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_name(f".{database.name}.lock"), _SECONDS_FOR_OTHER_IMPORTS):
        if not database.exists():
            sqlite.create(database)
        sqlite.check_writable(database)
        client = _client(uri or sqlite.sqlite_uri(database))
        sqlite.follow_artifacts(database)
        yield Store(client, database.parent / sqlite.ARTIFACTS)


def import_quietly() -> None:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import_module("mlflow")
    # Their messages can hold the URI with its password; a failure is reported once, by us.
    for noisy in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)


def _client(uri: str) -> "MlflowClient":
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    try:
        return MlflowClient(uri, registry_uri=uri)
    except MlflowException as error:
        if "out-of-date database schema" not in error.message:
            raise
    _upgrade(uri)
    return MlflowClient(uri, registry_uri=uri)


def _upgrade(uri: str) -> None:
    """Migrate retest's own store. Another may be shared with an MLflow that needs it as it is."""
    database = sqlite.database_of(uri)
    if not (database and sqlite.is_default(database)):
        command = shlex.join([sys.executable, "-m", "mlflow", "db", "upgrade", uri])
        raise InputError(
            f"Another version of MLflow wrote {uri}. If it was older, back the store up and run "
            f"`{command}`. If newer, upgrade mlflow here, or name another store with tracking.uri=."
        )
    try:
        backup = sqlite.upgrade(database)
    except Exception as error:
        raise InputError(
            f"Another version of MLflow wrote {sqlite.DEFAULT_DATABASE}, and this one cannot "
            f"migrate it ({_brief(error)}). Upgrade mlflow, or move that file aside and log the "
            "results in a new one with `retest track .`"
        ) from None
    console.say(f"Upgraded {sqlite.DEFAULT_DATABASE} for this MLflow, and kept {backup.name}.")


def _brief(error: BaseException) -> str:
    """The root of an error, in a line. MLflow wraps it in pages of context."""
    while cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = cause
    return redact(f"{type(error).__name__}: {error}").splitlines()[0][:200]
