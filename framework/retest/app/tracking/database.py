"""An MLflow store in an SQLite file: making it, migrating it, and following it when it moves."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlparse
from urllib.request import url2pathname

from retest.app.environment import variables
from retest.io.walking import RUNS_FOLDER
from retest.utils.atomic import atomically

DEFAULT_DATABASE = Path(RUNS_FOLDER, "mlflow.db")
ARTIFACTS = "mlflow-artifacts"
_SECONDS_FOR_OTHER_WRITERS = 5


def database_of(uri: str | None) -> Path | None:
    """The SQLite file that a tracking URI names, if it names one."""
    from sqlalchemy import make_url

    if not uri:
        return DEFAULT_DATABASE.absolute()
    return Path(make_url(uri).database or "").absolute() if uri.startswith("sqlite") else None


def sqlite_uri(database: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


def is_default(database: Path | None) -> bool:
    return database == DEFAULT_DATABASE.absolute()


def create(database: Path) -> None:
    """A kill in the midst of MLflow's migrations would leave a store that never opens."""
    with atomically(database) as partial:
        _migrate(partial)


def upgrade(database: Path) -> Path:
    """Migrate a copy, and only then change the store. Returns the backup of the old one."""
    with (
        TemporaryDirectory(prefix=".partial-", dir=database.parent) as folder,
        closing(_connect(database)) as store,
    ):
        [(version,)] = store.execute("SELECT version_num FROM alembic_version")
        old, new = Path(folder, "old.db"), Path(folder, "new.db")
        with closing(_connect(old)) as copy:
            store.backup(copy)
        shutil.copy(old, new)
        _migrate(new)
        backup = old.replace(database.with_name(f"{database.name}.{version}.backup"))
        with closing(_connect(new)) as migrated:
            migrated.backup(store)
    return backup


def check_writable(database: Path) -> None:
    """Fails soon if the file is locked or read-only. MLflow would go on trying."""
    with closing(_connect(database)) as connection:
        connection.execute("BEGIN IMMEDIATE")


def follow_artifacts(database: Path) -> None:
    """Point MLflow at the artifacts beside the database, if the two were moved or copied.

    It keeps their absolute paths, and has no call that changes one.
    """
    here = database.parent / ARTIFACTS
    with closing(_connect(database)) as connection, connection:
        experiments = connection.execute("SELECT experiment_id, artifact_location FROM experiments")
        for experiment, location in experiments.fetchall():
            address = urlparse(location or "")
            there = Path(url2pathname(address.path))
            if address.scheme != "file" or there.name != ARTIFACTS or there == here:
                continue
            query = "SELECT run_uuid FROM runs WHERE experiment_id = ?"
            runs = [run for (run,) in connection.execute(query, [experiment])]
            # In a database of their own, users may keep an experiment's artifacts elsewhere.
            if not (is_default(database) or any((here / run).exists() for run in runs)):
                continue
            connection.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                [here.as_uri(), experiment],
            )
            connection.executemany(
                "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?",
                [
                    ((here / run / "artifacts").as_uri(), run)
                    for run in runs
                    if (here / run).exists() or not (there / run).exists()
                ],
            )


def _connect(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(database, _SECONDS_FOR_OTHER_WRITERS)


def _migrate(database: Path) -> None:
    """`mlflow db upgrade`, without a pool: Windows does not rename a file that is open."""
    from mlflow.db import commands

    with variables(
        MLFLOW_SQLALCHEMYSTORE_POOLCLASS="NullPool",
        MLFLOW_SQLALCHEMYSTORE_POOL_SIZE=None,
        MLFLOW_SQLALCHEMYSTORE_MAX_OVERFLOW=None,
    ):
        commands.main(["upgrade", sqlite_uri(database)], standalone_mode=False)
