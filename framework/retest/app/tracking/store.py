"""Opening an MLflow store safely: a server, or an SQLite file that others may want too."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from retest.io.walking import RUNS_FOLDER
from retest.io.writing import atomically

if TYPE_CHECKING:
    from mlflow import MlflowClient

DEFAULT_DATABASE = Path(RUNS_FOLDER, "mlflow.db")
ARTIFACTS = "mlflow-artifacts"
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
_SECONDS_FOR_OTHER_WRITERS = 5


@dataclass(frozen=True)
class Store:
    client: "MlflowClient"
    experiment: str
    """Its ID."""


def store_name(settings: dict[str, Any]) -> str:
    return settings["uri"] or str(DEFAULT_DATABASE)


def database_of(uri: str | None) -> Path | None:
    """The SQLite file that a tracking URI names, if it names one."""
    from sqlalchemy import make_url

    if not uri:
        return DEFAULT_DATABASE.absolute()
    return Path(make_url(uri).database or "").absolute() if uri.startswith("sqlite") else None


def sqlite_uri(database: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


@contextmanager
def opened(settings: dict[str, Any]) -> Iterator[Store]:
    """The store. Only one retest at a time has an SQLite file open."""
    uri, database = settings["uri"], database_of(settings["uri"])
    if database is None:
        served = uri.startswith(("http", "databricks"))
        artifacts = None if served else Path(RUNS_FOLDER, ARTIFACTS).absolute()
        yield _store(uri, settings["experiment"], artifacts)
        return
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_name(f".{database.name}.lock"), _SECONDS_FOR_OTHER_IMPORTS):
        if not database.exists():
            # A kill in the midst of MLflow's migrations would leave a store that never opens.
            with atomically(database) as partial:
                _client(sqlite_uri(partial))
        with closing(sqlite3.connect(database, _SECONDS_FOR_OTHER_WRITERS)) as connection:
            connection.execute("BEGIN IMMEDIATE")  # fails soon if the file is locked or read-only
        yield _store(
            uri or sqlite_uri(database), settings["experiment"], database.parent / ARTIFACTS
        )


def _client(uri: str) -> "MlflowClient":
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    # Their messages can hold the URI with its password; a failure is reported once, by us.
    for noisy in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    return MlflowClient(uri, registry_uri=uri)


def _store(uri: str, name: str, artifacts: Path | None) -> Store:
    from mlflow.exceptions import MlflowException

    client = _client(uri)
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        location = artifacts.as_uri() if artifacts else None
        try:
            return Store(client, client.create_experiment(name, location))
        except MlflowException:
            experiment = client.get_experiment_by_name(name)  # another process was quicker
            if experiment is None:
                raise
    return Store(client, experiment.experiment_id)
