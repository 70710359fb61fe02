"""Usage: retest ui [port=5000] [tracking.uri=URI]

Serve MLflow's page for the tracked runs, to this machine only. Ctrl-C stops it.
"""

import os
import socket
import sys

from retest.app import console
from retest.app.config import hydra_session, run_config
from retest.app.tracking.store import ARTIFACTS, ENVIRONMENT, database_of, opened, sqlite_uri
from retest.errors import InputError

_HOST = "127.0.0.1"


def main(arguments: list[str]) -> int:
    settings = dict(word.partition("=")[::2] for word in arguments)
    port = settings.pop("port", "5000")
    if settings.keys() - {"tracking.uri"} or not (port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError("`retest ui` takes only port=NUMBER and tracking.uri=URI.")
    with hydra_session():
        tracking = run_config(settings, []).tracking
    uri = tracking["uri"]
    if uri and uri.startswith("http"):
        console.say(f"Runs are tracked on a server, which has its own page: {uri}")
        return 0
    environment = ENVIRONMENT | os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    if database := database_of(uri):
        if not database.exists():
            raise InputError(f"{database} does not exist yet. Run a task first: retest demo.")
        uri = sqlite_uri(database)
        environment["MLFLOW_ARTIFACTS_DESTINATION"] = str(database.parent / ARTIFACTS)
    with opened(tracking) as store:
        # MLflow's front page opens on its views for language models, not on the runs.
        page = f"#/experiments/{store.experiment}/runs?workflowType=machine_learning"
    environment["MLFLOW_BACKEND_STORE_URI"] = uri  # a password must not show in `ps`
    try:
        socket.create_server((_HOST, int(port))).close()
    except OSError:
        raise InputError(f"Port {port} is in use. Try retest ui port={int(port) + 1}.") from None
    console.say(f"Open http://{_HOST}:{port}/{page} in a few seconds. Ctrl-C stops it.")
    server = ["-m", "mlflow", "server", "--host", _HOST, "--port", port, "--workers", "1"]
    return os.execve(sys.executable, [sys.executable, *server], environment)
